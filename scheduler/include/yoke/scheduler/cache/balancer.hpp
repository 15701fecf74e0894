#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace yoke::detail {

/// What a device's work on cached data cost.
struct CacheCost {
  /// Those that were not in the device's memory, and the time that fetching them added.
  std::uint64_t loaded_items = 0;
  double loading_seconds = 0;
  /// How many such items the device can keep.
  std::uint64_t room_items = std::numeric_limits<std::uint64_t>::max();
};

struct PassCost {
  std::uint64_t items = 0;
  double seconds = 0;
  CacheCost cache{};
  /// Of a whole pass: what an item took in most of its tasks, if it had enough to tell; or else 0.
  double usual_item_seconds = 0;
};

/// Learns from pass to pass what one job costs each device, and decides between passes whether to
/// change the devices' shares.
///
/// Nobody knows how many passes are left. So data moves once the time that an uneven split has
/// lost equals what the move costs, which is never worse than twice the best choice in hindsight.
class CacheBalancer {
 public:
  explicit CacheBalancer(std::size_t device_count) : devices_(device_count) {}

  /// By DeviceId.
  void observe(std::span<const PassCost> pass);

  /// The device counts as never measured.
  void forget(std::size_t device) { devices_[device] = {}; }

  /// For an item in the device's memory. Zero for a device that has never done one.
  double item_seconds(std::size_t device) const;
  /// What an item that is elsewhere adds to that.
  double load_seconds(std::size_t device) const { return devices_[device].load_seconds; }

  /// Call once before each pass. Returns new shares if moving to them pays back. Devices that take
  /// no part hold nothing, and get nothing.
  std::optional<std::vector<std::uint64_t>> rebalance(std::span<const std::uint64_t> held,
                                                      const std::vector<bool>& takes_part);

 private:
  struct History {
    /// Of the last few passes, oldest first.
    std::deque<double> item_seconds;
    double load_seconds = 0;
    std::uint64_t room_items = 0;
    /// Items gained in the last move.
    double last_change = 0;
  };

  std::vector<double> best_shares(double items, const std::vector<bool>& trades) const;
  /// With the speeds of `passes_ago`, or if that is unset the estimated ones.
  double pass_seconds(std::span<const double> shares, const std::vector<bool>& trades,
                      std::optional<std::size_t> passes_ago) const;

  std::vector<History> devices_;
  double lost_seconds_ = 0;
  std::uint64_t passes_since_move_ = 0;
  /// Doubles with each move until a device really changes, so that noise cannot keep data moving.
  std::uint64_t passes_to_wait_ = 0;
  /// The part of the way that a move goes. Items of uneven cost make whole steps overshoot.
  double step_ = 1;
};

}  // namespace yoke::detail
