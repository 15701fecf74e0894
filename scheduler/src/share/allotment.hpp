#pragma once

// Who is to have which device, given an order of the jobs.

#include <optional>
#include <set>
#include <span>
#include <vector>

#include <yoke/scheduler/share/claim.hpp>
#include <yoke/scheduler/stage/stage_scheduler.hpp>

namespace yoke::detail {

struct Bidder {
  ClaimId id{};
  const Claim* claim = nullptr;
  /// Null between stages.
  const StageScheduler* stage = nullptr;
  /// From the last allotment.
  const std::set<DeviceId>* had = nullptr;
  /// By ModelId: its speed there, over its mean speed in the cluster.
  std::vector<double> values{};
  /// It may run beside others that are.
  bool is_small = false;
};

/// A job's turn to take devices: of one model, or of any.
struct Bid {
  std::size_t bidder = 0;
  std::optional<ModelId> model{};
};

/// By DeviceId: indices of bidders.
using Allotment = std::vector<std::vector<std::size_t>>;

struct Market {
  std::span<const SharedDevice> devices;
  /// By DeviceId.
  std::vector<bool> available;
  std::vector<Bidder> bidders;
};

/// The bids take devices in their order. Jobs then trade them, so that each has those on which it
/// is relatively best, and what nobody has work for stays where it was.
Allotment allot_by_bids(const Market& market, std::span<const Bid> bids);

/// Each keeps what it has, and fills up from what is free, in the order of the bidders.
Allotment allot_to_keep(const Market& market);

}  // namespace yoke::detail
