#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <yoke/scheduler/stage/pending_items.hpp>
#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

/// Decides when a device with threads gets its items singly: one for each idle thread, and the
/// dearest first. An item that is long, and a good part of all that its thread has left to do, must
/// not wait on one device while another has a thread for it.
class SingleItems {
 public:
  /// The item to offer, or nothing where tasks of many items will do. `next` is what such a task
  /// would start with. Some must be pending.
  std::optional<ItemRange> next_for(const StageView& stage, const DeviceView& device,
                                    const PendingItems& pending, ItemRange next);

 private:
  ItemRange dearest(const CostHints& hints, const PendingItems& pending);

  /// Sorted when first needed.
  std::vector<ItemRange> by_falling_cost_;
  /// None before this place was pending, as of so many PendingItems::additions().
  std::size_t place_ = 0;
  std::uint64_t additions_ = 0;
};

}  // namespace yoke::detail
