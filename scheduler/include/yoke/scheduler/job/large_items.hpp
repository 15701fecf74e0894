#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include <yoke/scheduler/job/bisection.hpp>

namespace yoke::detail {

/// Finds a device for items of which one did not fit another's memory. Each device gets a trial,
/// GPUs first and the largest first. If the item fits none, a last trial makes it a failed item.
class LargeItems {
 public:
  struct Candidate {
    DeviceId device{};
    bool is_gpu = false;
    std::uint64_t memory_bytes = 0;
  };

  explicit LargeItems(ItemRange items) : items_(items) {}

  void on_too_small(DeviceId device) { too_small_.insert(device); }
  /// Among the devices that can run the job. Nothing if there are none.
  std::optional<Bisection::Trial> next_trial(std::vector<Candidate> candidates);

  /// Whether the last trial that was given is the one in which items fail.
  bool fits_nowhere() const { return fits_nowhere_; }
  const std::set<DeviceId>& too_small() const { return too_small_; }

 private:
  ItemRange items_;
  std::set<DeviceId> too_small_;
  bool fits_nowhere_ = false;
};

}  // namespace yoke::detail
