#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "job/stage_plan.hpp"
#include "master/leases.hpp"

namespace yoke::detail {

/// One side of a join that every rank gets whole.
struct BroadcastSide {
  /// Null for a result that lies on GPUs, which devices gather for themselves.
  SideBatches rows;
  /// The name under which ranks keep their tables of it.
  Lease table;
  /// With such a table.
  std::uint64_t bytes = 0;
};

/// The sides that recent joins broadcast, so that joining one again reads and indexes nothing. A
/// dataset has one type, and so one key. Any thread may call.
class BroadcastSides {
 public:
  /// Not one that takes more than `most_bytes` with its table.
  std::optional<BroadcastSide> find(const SourcePtr& source, std::uint64_t most_bytes);
  /// Forgets the sides that have gone unused the longest, until all fit in `most_bytes` with their
  /// tables.
  void keep(const SourcePtr& source, BroadcastSide side, std::uint64_t most_bytes);
  /// Forgets those whose datasets the driver has dropped.
  void forget_dropped();

 private:
  struct Kept {
    std::weak_ptr<const SourceCore> source;
    BroadcastSide side;
  };

  std::mutex mutex_;
  /// The last one used is first.
  std::list<Kept> kept_;
};

}  // namespace yoke::detail
