#pragma once

#include <cstdint>
#include <optional>

#include <yoke/scheduler/stage/task.hpp>

namespace yoke::detail {

enum class FaultKind : std::uint8_t {
  run,
  input,
  /// Anything but an Error, which is most likely from a job's own code.
  thrown,
  device_unfit,
  kernel_incomplete,
  device_failure,
  device_sticky,
  device_call,
  device_hang,
  rank_lost,
  dataset_changed,
  /// The segment holds emits of an item that was to be set aside.
  emits_kept,
  /// An item of the task does not fit in the device's memory, even alone.
  item_too_large,
};

constexpr bool retires_device(FaultKind kind) {
  return kind >= FaultKind::device_failure && kind <= FaultKind::device_hang;
}

/// The item that a fault is about.
struct BlamedItem {
  std::uint64_t position = 0;
  /// Whether it is of a kind that max_failed_items lets a job set aside.
  bool counts_as_failed = false;
};

/// A device has failed in `task`, and does no more in that stage.
struct TaskFault {
  Task task;
  FaultKind kind{};
  std::optional<BlamedItem> item{};
};

/// How devices are to treat items that fail.
struct ItemRules {
  std::uint64_t max_failed_items = 0;
  /// Whether devices learn that an item has not failed before they let its emits into a result.
  bool screens_items = false;
  /// Set once the item at this position has failed the job. The stage then only looks for an
  /// earlier one: its output is not used, and later items' faults are ignored.
  std::optional<std::uint64_t> search_end{};
  /// Whether an item that does not fit a device is a failed item, as no other device can take it.
  bool fails_large_items = false;
};

}  // namespace yoke::detail
