#include <algorithm>
#include <cmath>
#include <span>

#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

namespace {

double item_seconds(const DeviceView& device, const QueuedTask& queued) {
  const std::uint64_t items = queued.task.range.size();
  if (device.threads == 0 || items == 0) return 0;
  const double share = static_cast<double>(device.thread_items()) / static_cast<double>(items);
  return device.serial_seconds(queued.work * std::min(share, 1.0));
}

double seconds_left_of_started(const StageView& stage, const DeviceView& device,
                               const QueuedTask& queued) {
  const double left = item_seconds(device, queued) - (stage.now - queued.started.value().since);
  return std::max({left, -left - stage.grace_seconds, 0.0});
}

/// For those of the first `tasks` that have not all started, which run one after another.
double seconds_left_in_turn(const StageView& stage, const DeviceView& device, std::size_t tasks) {
  std::optional<double> running;
  double waiting = 0;
  for (const QueuedTask& queued : std::span(device.queue).first(tasks)) {
    if (queued.started) continue;
    (running ? waiting : running.emplace(0)) += StageView::seconds_for(device, queued);
  }
  if (!running) return 0;
  const double elapsed = stage.now - device.since;
  const double overdue = std::max(elapsed - *running - stage.grace_seconds, 0.0);
  const double slowdown = 1 + overdue / (*running + stage.grace_seconds);
  return std::max(*running - elapsed, 0.0) + overdue + slowdown * waiting;
}

}  // namespace

std::uint64_t DeviceView::queued_items() const {
  std::uint64_t items = 0;
  for (const QueuedTask& queued : queue) items += queued.task.range.size();
  return items;
}

std::optional<Task> DeviceView::find_task(TaskId id) const {
  for (const QueuedTask& queued : queue) {
    if (queued.task.id == id) return queued.task;
  }
  return std::nullopt;
}

bool DeviceView::has_backlog() const {
  return std::ranges::any_of(queue, [](const QueuedTask& queued) { return !queued.started; });
}

std::uint64_t DeviceView::idle_threads() const {
  std::uint64_t idle = threads;
  for (const QueuedTask& queued : queue) {
    const std::uint64_t items = queued.task.range.size();
    idle -= std::min(idle, queued.started ? queued.started->threads
                           : items > 0    ? (items - 1) / thread_items() + 1
                                          : 0);
  }
  return idle;
}

double DeviceView::serial_seconds(double work) const {
  return speed.seconds_for(work * std::max(threads, 1U));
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

double StageView::unevenness_seconds(const DeviceView& device) const {
  if (overrun.seconds == 0 || device.threads == 0) return 0;
  const DeviceView& witness = (*this)[overrun.device];
  if (!witness.speed.measured() || !device.speed.measured()) return overrun.seconds;
  return overrun.seconds * (witness.speed.speed() / witness.threads) /
         (device.speed.speed() / device.threads);
}

double StageView::unevenness(const DeviceView& device) const {
  if (!device.speed.known()) return 0;
  return unevenness_seconds(device) /
         device.serial_seconds(static_cast<double>(device.thread_items()));
}

double StageView::least_serial_seconds(const DeviceView& device, double work) const {
  // The worst overrun is about three standard deviations.
  const double doubt = unevenness(device) / std::sqrt(std::max(device.speed.recent_items(), 1.0));
  return device.serial_seconds(work) / (1 + doubt);
}

double StageView::seconds_for(const DeviceView& device, const QueuedTask& queued) {
  const bool seals = queued.task.seal && std::isfinite(device.seal_seconds);
  return std::max(queued.work > 0 ? device.speed.seconds_for(queued.work) : 0,
                  item_seconds(device, queued)) +
         (seals ? device.seal_seconds : 0);
}

double StageView::late_at(const DeviceView& device) const {
  constexpr double late_ratio = 3;
  return device.since + device.patience * grace_seconds +
         late_ratio * (seconds_for(device, device.queue.front()) + unevenness_seconds(device));
}

bool StageView::is_stuck(const DeviceView& device, double time) const {
  constexpr double stuck_seconds = 1;
  return !device.queue.empty() && device.speed.known() && time > late_at(device) + stuck_seconds;
}

double StageView::seconds_until(const DeviceView& device, std::size_t place) const {
  const QueuedTask& wanted = device.queue[place];
  double seconds = wanted.started ? 0 : seconds_left_in_turn(*this, device, place + 1);
  const std::size_t first = wanted.task.may_overtake ? place : 0;
  for (const QueuedTask& queued : std::span(device.queue).subspan(first, place + 1 - first)) {
    if (queued.started && queued.started->threads > 0)
      seconds = std::max(seconds, seconds_left_of_started(*this, device, queued));
  }
  return seconds;
}

double StageView::backlog_seconds(const DeviceView& device) const {
  double seconds = seconds_left_in_turn(*this, device, device.queue.size());
  for (const QueuedTask& queued : device.queue) {
    if (!queued.started) continue;
    seconds += seconds_left_of_started(*this, device, queued) *
               static_cast<double>(queued.started->threads) / device.threads;
  }
  return seconds;
}

}  // namespace yoke::detail
