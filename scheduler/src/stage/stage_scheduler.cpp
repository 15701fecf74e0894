// How a stage takes events in. What it decides on them is in decisions.cpp.

#include <algorithm>

#include <yoke/scheduler/stage/stage_scheduler.hpp>

#include "invariant.hpp"

namespace yoke::detail {

StageScheduler::StageScheduler(const StageSpec& spec, std::unique_ptr<Policy> policy, double now,
                               CachedPass* cached)
    : ledger_(spec.items, spec.holdings, spec.hints, spec.first_segment),
      policy_(std::move(policy)),
      cached_(cached),
      ordered_(spec.ordered),
      costs_(static_cast<std::size_t>(std::ranges::count_if(
          spec.devices, [](const StageDevice& device) { return device.least_items > 0; }))),
      home_patience_seconds_(spec.home_patience_seconds),
      first_(spec.first.ranges()),
      shards_(spec.shard_ends),
      last_completion_(now),
      next_review_(now) {
  view_.started = view_.now = now;
  std::ranges::reverse(first_);
  for (const ItemRange range : spec.done.ranges()) ledger_.skip(range);
  view_.total_items = ledger_.pending().count();
  view_.hints = spec.hints ? spec.hints : std::make_shared<const CostHints>();
  view_.backups = spec.backups && policy_->allows_rescues();
  for (const StageDevice& device : spec.devices) {
    if (device.least_items > 0) hungry_.insert(static_cast<DeviceId>(devices_.size()));
    const bool holds_items = device.memory && ledger_.pending().is_holder(*device.memory);
    devices_.push_back({device.site, holds_items ? *device.memory : device.site});
    view_.devices.push_back({.usable = device.least_items > 0,
                             .granted = !spec.shares,
                             .least_items = device.least_items,
                             .speed = SpeedModel(device.profile),
                             .seal_seconds = spec.seal_seconds,
                             .queue = {},
                             .since = now});
  }
  view_.usable_devices = hungry_.size();
  if (spec.shares) withheld_devices_ = view_.usable_devices;
  decide(std::nullopt, true);
}

std::optional<Ledger::Segment> StageScheduler::on_completion(const Completion& completion,
                                                             double now) {
  DeviceView& view = view_.devices.at(index_of(completion.device));
  if (!view.usable) return std::nullopt;
  DeviceState& state = devices_[index_of(completion.device)];
  invariant(!view.queue.empty() && view.queue.front().task.id == completion.task,
            "a device completes its tasks in order");
  QueuedTask done = view.queue.front();
  view.queue.erase(view.queue.begin());
  --tasks_in_flight_;
  if (view.queue.empty()) --view_.busy_devices;
  hungry_.insert(completion.device);

  last_completion_ = view.since = view_.now = now;
  view.seal_seconds = completion.seal_seconds;
  state.totals.busy_seconds += completion.seconds;
  if (state.unsealed == done.task.segment) state.unsealed_seconds += completion.seconds;
  const std::uint64_t pending_before = ledger_.pending().count();
  if (completion.all_returned_items() > 0) take_returned(done, completion);
  if (!done.task.range.empty()) {
    view.patience = 1;
    learn(done, completion);
  }

  std::optional<Ledger::Segment> committed = settle(done.task);
  decide(completion.device, ledger_.pending().count() > pending_before);
  return committed;
}

void StageScheduler::take_returned(QueuedTask& done, const Completion& completion) {
  ItemRange& range = done.task.range;
  invariant(done.recalled && completion.all_returned_items() <= range.size(),
            "only recalled items return");
  const auto take = [&](ItemRange part) {
    if (directed()) cached_->on_return(completion.device, part);
    if (ledger_.is_open(done.task.segment)) ledger_.give_back(done.task.segment, part);
  };
  const ItemRange tail{range.end - completion.returned_items, range.end};
  range.end = tail.begin;
  if (!tail.empty()) take(tail);
  for (const ItemRange gap : completion.returned_gaps) take(gap);
  devices_[index_of(completion.device)].totals.returned_items += completion.all_returned_items();
  if (range.empty()) view_.devices[index_of(completion.device)].patience *= 2;
}

void StageScheduler::learn(const QueuedTask& done, const Completion& completion) {
  const ItemRange range = done.task.range;
  DeviceState& state = devices_[index_of(completion.device)];
  SpeedModel& speed = view_.devices[index_of(completion.device)].speed;
  ++state.totals.tasks;
  double hinted_work = view_.hints->work_in(range);
  std::uint64_t items = range.size();
  for (const ItemRange gap : completion.returned_gaps) {
    hinted_work -= view_.hints->work_in(gap);
    items -= gap.size();
  }
  state.finished_work += hinted_work;
  state.finished_seconds += completion.seconds;
  if (cached_ != nullptr) {
    cached_->on_task(completion.device, {items, completion.seconds, completion.cache});
    state.blocks.insert(state.blocks.end(), completion.blocks.begin(), completion.blocks.end());
  }
  if (done.shipped != state.ships) return;

  const std::uint64_t middle = range.begin + range.size() / 2;
  const double seconds = std::max(completion.seconds, completion.least_seconds);
  speed.observe(hinted_work * costs_.at(middle), seconds);
  if (!speed.shows_speed(seconds)) return;
  const double work_seconds = seconds - speed.fixed_seconds();
  costs_.observe(completion.device, middle, work_seconds * speed.speed() / hinted_work);
  state.totals.speeds.add(
      {std::max(view_.now - view_.started - completion.seconds, 0.0), hinted_work, work_seconds});
}

std::optional<Ledger::Segment> StageScheduler::settle(const Task& task) {
  DeviceState& state = devices_[index_of(task.device)];

  if (!task.seal) return std::nullopt;
  const std::vector<ItemRange> blocks = std::exchange(state.blocks, {});
  if (!ledger_.is_open(task.segment)) return std::nullopt;

  Ledger::Verdict verdict = ledger_.commit(task.segment);
  for (const Ledger::Segment& loser : verdict.dropped) write_off(loser, true);
  if (!verdict.committed) return std::nullopt;
  state.totals.committed_items += verdict.committed->items;
  if (cached_ != nullptr) cached_->on_commit(task.device, blocks);
  if (cached_ != nullptr && complete()) cached_->finish();
  return std::move(verdict.committed);
}

void StageScheduler::write_off(const Ledger::Segment& segment, bool recalls) {
  // A device frees a segment only by sealing it.
  if (devices_[index_of(segment.device)].unsealed == segment.id) {
    issue(segment.device, {.task = {.seal = true}});
  }
  for (QueuedTask& queued : view_.devices[index_of(segment.device)].queue) {
    if (queued.task.segment != segment.id) continue;
    queued.written_off = true;
    if (recalls) recall(queued);
  }
}

void StageScheduler::recall(QueuedTask& queued) {
  if (queued.task.range.empty() || std::exchange(queued.recalled, true)) return;
  outbox_.recalls.push_back({queued.task.device, queued.task.id});
}

void StageScheduler::remove_device(DeviceId device, double now) {
  DeviceView& view = view_.devices.at(index_of(device));
  if (!view.usable) return;
  view.usable = false;
  --view_.usable_devices;
  if (!view.granted) --withheld_devices_;
  view_.now = now;
  tasks_in_flight_ -= view.queue.size();
  if (!view.queue.empty()) --view_.busy_devices;
  view.queue.clear();
  hungry_.erase(device);
  unsealed_.erase(device);
  std::erase_if(outbox_.tasks, [&](const Task& task) { return task.device == device; });

  const std::vector<ItemRange> dropped = ledger_.drop_all(device);
  if (cached_ != nullptr) cached_->on_loss(device, dropped);
  decide(std::nullopt, true);
}

void StageScheduler::hand_over(std::span<const DeviceId> granted, std::span<const DeviceId> revoked,
                               double now) {
  view_.now = last_hand_over_ = now;
  for (const DeviceId device : revoked) {
    DeviceView& view = view_.devices.at(index_of(device));
    if (!std::exchange(view.granted, false) || !view.usable) continue;
    ++withheld_devices_;
    for (QueuedTask& queued : view.queue) recall(queued);
    if (unsealed_.contains(device)) issue(device, {.task = {.seal = true}});
  }
  for (const DeviceId device : granted) {
    DeviceView& view = view_.devices.at(index_of(device));
    if (std::exchange(view.granted, true) || !view.usable) continue;
    --withheld_devices_;
    hungry_.insert(device);
    if (view.queue.empty()) view.since = now;
  }
  if (!has_all_devices() && !policy_->allows_sharing()) policy_ = make_adaptive();
  decide(std::nullopt, true);
}

bool StageScheduler::has_work_for(DeviceId device) const {
  const DeviceView& view = view_[device];
  if (!view.usable) return false;
  const auto is_needed = [](const QueuedTask& queued) { return !queued.written_off; };
  return std::ranges::any_of(view.queue, is_needed) || has_work_for_all() ||
         (directed() && cached_->has_home(device));
}

double StageScheduler::work_left() const {
  double work = 0;
  ledger_.pending().for_each_site(
      [&](std::uint64_t position, double hinted) { work += costs_.at(position) * hinted; });
  for (const DeviceView& device : view_.devices) {
    for (const QueuedTask& queued : device.queue) work += queued.written_off ? 0 : queued.work;
  }
  return work;
}

void StageScheduler::on_timer(double now) {
  view_.now = now;
  decide(std::nullopt, true);
}

DeviceTotals StageScheduler::totals(DeviceId device) const {
  const DeviceState& state = devices_[index_of(device)];
  DeviceTotals totals = state.totals;
  if (state.finished_seconds > 0) {
    const auto tasks = static_cast<double>(totals.tasks);
    const double fixed = view_[device].speed.fixed_seconds();
    totals.profile = {
        SpeedModel::speed_from(state.finished_work / tasks, state.finished_seconds / tasks, fixed),
        fixed};
  }
  // A task that is long overdue shows that the device is now at most this fast.
  const DeviceView& view = view_[device];
  if (!view.queue.empty() && view.queue.front().work > 0 && view.speed.measured() &&
      view_.now > view_.late_at(view)) {
    totals.speeds.add({view.since - view_.started,
                       view_.hints->work_in(view.queue.front().task.range),
                       view_.now - view.since});
  }
  return totals;
}

}  // namespace yoke::detail
