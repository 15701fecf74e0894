#pragma once

#include <algorithm>
#include <cstdint>

#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

/// A task holds at most this many times the work of the largest that its device has finished.
inline constexpr double most_task_growth = 16;

inline constexpr double least_telling_seconds = 5e-3;

/// How long a task must last to show a device's speed.
inline double telling_seconds(const DeviceView& device) {
  return std::max(least_telling_seconds, 5 * device.speed.fixed_seconds());
}

inline bool is_profiled(const DeviceView& device) {
  return device.speed.longest_seconds() >= telling_seconds(device);
}

/// The next of the growing tasks that time a device, of up to `most_items`.
inline std::uint64_t profiling_task_items(const StageView& stage, const DeviceView& device,
                                          std::uint64_t most_items) {
  const SpeedModel& speed = device.speed;
  if (!speed.measured()) return device.has_backlog() ? 0 : device.least_items;
  const double work = std::min(2 * telling_seconds(device) * speed.speed(),
                               most_task_growth * speed.largest_work());
  return clamp_items(stage.items_in(work), 1, std::max<std::uint64_t>(most_items, 1));
}

}  // namespace yoke::detail
