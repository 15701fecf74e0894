#include <algorithm>
#include <cmath>

#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

std::uint64_t DeviceView::queued_items() const {
  std::uint64_t items = 0;
  for (const QueuedTask& queued : queue) items += queued.task.range.size();
  return items;
}

bool DeviceView::is_sound() const {
  return usable && std::ranges::none_of(queue, &QueuedTask::written_off);
}

double StageView::work_of(std::uint64_t items) const {
  const std::uint64_t begin = offer.range.begin;
  return offer.cost * hints->work_in({begin, begin + std::min(items, offer.range.size())});
}

double StageView::items_in(double work) const {
  return hints->items_in(offer.range.begin, work / offer.cost);
}

double StageView::seconds_for(const DeviceView& device, const QueuedTask& queued) {
  const bool seals = queued.task.seal && std::isfinite(device.seal_seconds);
  return (queued.work > 0 ? device.speed.seconds_for(queued.work) : 0) +
         (seals ? device.seal_seconds : 0);
}

double StageView::late_at(const DeviceView& device) const {
  constexpr double late_ratio = 3;
  return device.since + device.patience * grace_seconds +
         late_ratio * seconds_for(device, device.queue.front());
}

bool StageView::is_stuck(const DeviceView& device, double time) const {
  constexpr double stuck_seconds = 1;
  return !device.queue.empty() && device.speed.known() && time > late_at(device) + stuck_seconds;
}

double StageView::seconds_until(const DeviceView& device, std::size_t tasks) const {
  if (tasks == 0) return 0;
  const double running = seconds_for(device, device.queue.front());
  const double elapsed = now - device.since;
  const double overdue = std::max(elapsed - running - grace_seconds, 0.0);
  double waiting = 0;
  for (std::size_t i = 1; i < tasks; ++i) waiting += seconds_for(device, device.queue[i]);
  const double slowdown = 1 + overdue / (running + grace_seconds);
  return std::max(running - elapsed, 0.0) + overdue + slowdown * waiting;
}

}  // namespace yoke::detail
