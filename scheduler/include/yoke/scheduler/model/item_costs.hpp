#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// Learns how costly the items around each position are, beside those met first. When one device
/// takes longer than predicted, the device has slowed down; when most of those that work on
/// neighbouring items do, it is the items.
class ItemCosts {
 public:
  explicit ItemCosts(std::size_t device_count);

  /// What a task around `position` says, if its device is as fast as believed.
  void observe(DeviceId device, std::uint64_t position, double cost);
  double at(std::uint64_t position) const;

 private:
  struct Vote {
    std::uint64_t position = 0;
    DeviceId device{};
    double cost = 0;
    /// What at() gave there before this vote. It settles a tie.
    double believed = 0;
  };

  std::size_t voters_;
  /// A large cluster keeps one vote in so many, so that neighbours are devices of all sorts.
  std::size_t stride_;
  std::size_t skipped_ = 0;
  /// By position.
  std::vector<Vote> votes_;
};

}  // namespace yoke::detail
