#include "report/stage_watch.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace yoke::detail {
namespace {

/// A worker reports at least this often, so a task that looks less late may only be unreported.
constexpr double report_seconds = 1;

/// The rest is computing, so that a device whose kernels are too short to time still has a speed.
constexpr double most_wait_share = 0.999;

/// Scales `waits` down to fit in a task of `seconds`.
TaskWaits within(TaskWaits waits, double seconds) {
  const double waited = waits.host_seconds + waits.copy_seconds + waits.idle_thread_seconds;
  if (waited <= most_wait_share * seconds) return waits;
  const double scale = most_wait_share * seconds / waited;
  return {scale * waits.host_seconds, scale * waits.copy_seconds,
          scale * waits.idle_thread_seconds};
}

}  // namespace

StageWatch::StageWatch(WatchedStage stage, double now, Settle settle)
    : stage_(std::move(stage)),
      kind_(std::hash<std::string>{}(stage_.name)),
      start_(now),
      settle_(std::move(settle)),
      accounts_(stage_.scheduler->view().devices.size(), {.first_start = {}, .last_end = now}),
      unsettled_(accounts_.size()) {
  for (std::size_t i = 0; i < stage_.threads.size(); ++i) {
    if (stage_.scheduler->view().devices[i].usable) accounts_[i].threads = stage_.threads[i];
  }
}

std::uint64_t StageWatch::kept_items() const {
  std::uint64_t items = 0;
  for (const DeviceAccount& account : accounts_) items += account.settled.items;
  return items;
}

void StageWatch::add(const FinishedTask& finished) {
  const Task& task = finished.task;
  DeviceAccount& account = accounts_[index_of(task.device)];
  if (!task.range.empty()) {
    account.finished_work += stage_.scheduler->view().hints->work_in(task.range);
    const TaskWaits waits = within(finished.waits, finished.seconds);
    account.compute_seconds +=
        finished.seconds - waits.host_seconds - waits.copy_seconds - waits.idle_thread_seconds;
    place(task, finished.end - finished.seconds, finished.end, waits);
  }
  if (task.seal) settle(task.device, task.segment, finished.commits);
}

/// Clocks agree only so well, and a device's tasks must not overlap.
void StageWatch::place(const Task& task, double from, double to, TaskWaits waits) {
  DeviceAccount& account = accounts_[index_of(task.device)];
  from = std::max(from, account.last_end);
  account.last_end = to = std::max(to, from);
  if (!account.first_start) account.first_start = from;
  waits = within(waits, to - from);
  account.idle_thread_seconds += waits.idle_thread_seconds;
  unsettled_[index_of(task.device)].push_back(
      {task.segment,
       task.range,
       {.from_seconds = from,
        .to_seconds = to,
        .job = stage_.job,
        .is_reduce = stage_.unit == Unit::partitions,
        .kind = kind_,
        .items = task.range.size(),
        .busy_seconds = to - from - waits.host_seconds - waits.idle_thread_seconds,
        .copy_seconds = waits.copy_seconds,
        .host_wait_seconds = waits.host_seconds}});
}

void StageWatch::settle(DeviceId device, std::optional<SegmentId> segment, bool is_kept) {
  const auto is_due = [&](const Unsettled& task) {
    return segment.value_or(task.segment) == task.segment;
  };
  WorkSpan& all = accounts_[index_of(device)].settled;
  for (auto& [of, items, span] : unsettled_[index_of(device)] | std::views::filter(is_due)) {
    if (!is_kept) {
      span.items = 0;
      span.copy_seconds = 0;
      span.redone_seconds = span.busy_seconds;
    }
    all.items += span.items;
    all.busy_seconds += span.busy_seconds;
    all.copy_seconds += span.copy_seconds;
    all.redone_seconds += span.redone_seconds;
    all.host_wait_seconds += span.host_wait_seconds;
    settle_(device, items, span);
  }
  std::erase_if(unsettled_[index_of(device)], is_due);
}

void StageWatch::cut_short(DeviceId device, const DeviceView& view, double now) {
  if (!view.queue.empty() && !view.queue.front().task.range.empty()) {
    const double idle_share =
        view.threads > 0 ? static_cast<double>(view.idle_threads()) / view.threads : 0;
    place(view.queue.front().task, view.since, now,
          {.idle_thread_seconds = idle_share * (now - view.since)});
  }
  settle(device, std::nullopt, false);
}

void StageWatch::on_leaving(DeviceId device, const DeviceView& last_view, double now) {
  cut_short(device, last_view, now);
  accounts_[index_of(device)].left_at = now;
}

StageBudget StageWatch::finish(double now) {
  for (std::uint32_t i = 0; i < accounts_.size(); ++i)
    cut_short(DeviceId{i}, stage_.scheduler->view().devices[i], now);
  // Where an item may take twice the mean, a hundred tell as much of a CPU as its likeness to
  // others.
  constexpr double telling_items = 100;
  const StageView& view = stage_.scheduler->view();
  const DeviceView& measured = view[view.overrun.device];
  const auto item_work = static_cast<double>(measured.thread_items());
  const double unevenness = view.unevenness(measured);
  return divide_stage(accounts_, start_, now,
                      item_work * (1 + telling_items * unevenness * unevenness));
}

DeviceStatus StageWatch::status_of(DeviceId device, double now, double& busy_until) const {
  using State = DeviceStatus::State;
  const StageView& stage = stage_.scheduler->view();
  const DeviceView& view = stage[device];
  const DeviceAccount& account = accounts_[index_of(device)];
  DeviceStatus status{.state = view.usable ? State::idle : State::out,
                      .items = static_cast<double>(account.settled.items),
                      .items_per_second = view.speed.throughput(),
                      .tasks = view.queue.size(),
                      .seconds_in_state = std::max(now - view.since, 0.0)};
  if (view.queue.empty()) return status;
  status.running = view.queue.front().task.range;
  const bool is_overdue = view.speed.measured() && now > stage.late_at(view) + report_seconds;
  status.state = is_overdue || !view.is_sound() ? State::late : State::working;
  if (!view.is_sound()) return status;

  for (const Unsettled& task : unsettled_[index_of(device)])
    status.items += static_cast<double>(task.items.size());
  double ahead_seconds = -status.seconds_in_state;
  for (const QueuedTask& queued : view.queue) {
    const double seconds = StageView::seconds_for(view, queued);
    const double starts_in = queued.started ? queued.started->since - now : ahead_seconds;
    if (view.speed.known() && seconds > 0) {
      status.items += static_cast<double>(queued.task.range.size()) *
                      std::clamp(-starts_in / seconds, 0.0, 1.0);
    }
    if (!queued.started) ahead_seconds += seconds;
    busy_until = std::max(busy_until, now + starts_in + seconds);
  }
  return status;
}

StageStatus StageWatch::status(double now) {
  StageStatus status{stage_.name, stage_.unit, static_cast<double>(stage_.items)};
  auto done = static_cast<double>(stage_.items - stage_.scheduler->view().total_items);
  double busy_until = now;
  double late_items_per_second = 0;
  for (std::uint32_t i = 0; i < accounts_.size(); ++i) {
    const DeviceStatus& device =
        status.devices.emplace_back(status_of(DeviceId{i}, now, busy_until));
    done += device.items;
    if (device.state == DeviceStatus::State::working)
      status.items_per_second += device.items_per_second;
    if (device.state == DeviceStatus::State::late && device.seconds_in_state > 0) {
      late_items_per_second +=
          std::min(device.items_per_second,
                   static_cast<double>(device.running.size()) / device.seconds_in_state);
    }
  }
  // Where all are late, as on an overloaded machine, the most that they can be doing is the rate.
  if (status.items_per_second == 0) status.items_per_second = late_items_per_second;
  // A guess that proves too high should not move the bar back.
  status.done_items = shown_items_ = std::min(std::max(shown_items_, done), status.total_items);
  if (status.items_per_second > 0) {
    status.seconds_left =
        std::max((status.total_items - done) / status.items_per_second, busy_until - now);
  }
  return status;
}

}  // namespace yoke::detail
