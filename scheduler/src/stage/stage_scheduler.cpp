// How a stage takes events in. What it decides on them is in decisions.cpp.

#include <algorithm>

#include <yoke/scheduler/stage/stage_scheduler.hpp>

#include "invariant.hpp"

namespace yoke::detail {

namespace {

/// Uneven items show a device's speed only in the mean of many, and even ones at once.
constexpr double most_remembered_items = 1024;
constexpr double least_remembered_items = 2.5;
constexpr double remembered_items_per_unevenness = 16;

TaskId id_of(const QueuedTask& queued) { return queued.task.id; }

/// Beside other tasks, or with threads idle, the time since the last completion says little.
bool is_timed_by_threads(const DeviceView& device, const QueuedTask& done,
                         const Completion& completion, std::uint64_t items) {
  if (device.threads == 0 || completion.thread_seconds == 0) return false;
  const bool began_early = completion.thread_seconds > 1.5 * device.threads * completion.seconds;
  const bool has_long_items =
      completion.thread_seconds * static_cast<double>(device.thread_items()) >=
      long_item_seconds * static_cast<double>(items);
  return done.started || done.task.may_overtake || began_early || has_long_items;
}

}  // namespace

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
      item_times_(spec.items),
      last_completion_(now),
      next_review_(now) {
  view_.started = view_.now = now;
  std::ranges::reverse(first_);
  for (const ItemRange range : spec.done.ranges()) ledger_.skip(range);
  view_.total_items = ledger_.pending().count();
  view_.hints = spec.hints ? spec.hints : std::make_shared<const CostHints>();
  view_.backups = spec.backups && policy_->allows_rescues();
  view_.item_length = spec.item_length;
  for (const StageDevice& device : spec.devices) {
    if (device.least_items > 0) hungry_.insert(static_cast<DeviceId>(devices_.size()));
    const bool holds_items = device.memory && ledger_.pending().is_holder(*device.memory);
    devices_.push_back({device.site, holds_items ? *device.memory : device.site});
    view_.devices.push_back({.usable = device.least_items > 0,
                             .granted = !spec.shares,
                             .least_items = device.least_items,
                             .threads = device.threads,
                             .speed = SpeedModel(device.profile),
                             .seal_seconds = spec.seal_seconds,
                             .queue = {},
                             .since = now});
    if (device.least_items > 0) view_.threads += device.threads;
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
  const auto place = std::ranges::find(view.queue, completion.task, id_of);
  invariant(place != view.queue.end() && (place == view.queue.begin() || place->task.may_overtake),
            "a device completes its tasks in order");
  QueuedTask done = *place;
  const bool is_first = place == view.queue.begin();
  view.queue.erase(place);
  --tasks_in_flight_;
  if (view.queue.empty()) --view_.busy_devices;
  hungry_.insert(completion.device);

  last_completion_ = view_.now = now;
  // A task that comes back whole, past one that runs, shows no progress.
  if (is_first || completion.returned_items < done.task.range.size()) view.since = now;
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

void StageScheduler::on_vacancy(const Vacancy& vacancy, double now) {
  DeviceView& view = view_.devices.at(index_of(vacancy.device));
  if (view.usable && vacancy.threads) set_threads(view, *vacancy.threads);
  if (!view.usable || view.threads == 0) return;
  view_.now = last_completion_ = now;
  for (const auto& [task, threads] : vacancy.tasks) {
    const auto queued = std::ranges::find(view.queue, task, id_of);
    if (queued == view.queue.end()) continue;
    queued->started = {threads, queued->started ? queued->started->since : now};
    view.since = now;
  }
  note_overrun({vacancy.device, vacancy.overrun_seconds});
  hungry_.insert(vacancy.device);
  decide(vacancy.device, false);
}

void StageScheduler::set_threads(DeviceView& view, std::uint32_t threads) {
  view.least_items = view.thread_items() * threads;
  view_.threads = view_.threads - view.threads + threads;
  view.threads = threads;
  // The old speed is only a guess now, and the next tasks are small again.
  view.speed = SpeedModel({view.speed.speed(), 0});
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
  DeviceView& view = view_.devices[index_of(completion.device)];
  SpeedModel& speed = view.speed;
  ++state.totals.tasks;
  double hinted_work = view_.hints->work_in(range);
  std::uint64_t items = range.size();
  for (const ItemRange gap : completion.returned_gaps) {
    hinted_work -= view_.hints->work_in(gap);
    items -= gap.size();
  }
  const bool goes_by_threads = is_timed_by_threads(view, done, completion, items);
  state.finished_work += hinted_work;
  state.finished_seconds +=
      goes_by_threads ? completion.thread_seconds / view.threads : completion.seconds;
  if (cached_ != nullptr) {
    cached_->on_task(completion.device, range, {items, completion.seconds, completion.cache});
    state.blocks.insert(state.blocks.end(), completion.blocks.begin(), completion.blocks.end());
  }
  if (done.shipped != state.ships) return;
  if (goes_by_threads) return learn_from_threads(completion, hinted_work, items);

  const std::uint64_t middle = range.begin + range.size() / 2;
  const double seconds = std::max(completion.seconds, completion.least_seconds);
  speed.observe(hinted_work * costs_.at(middle), seconds);
  if (!speed.shows_speed(seconds)) return;
  const double work_seconds = seconds - speed.fixed_seconds();
  costs_.observe(completion.device, middle, work_seconds * speed.speed() / hinted_work);
  state.totals.speeds.add({std::max(view_.now - view_.started - completion.seconds, 0.0),
                           hinted_work, work_seconds, LogMoments::of(work_seconds / hinted_work)});
}

void StageScheduler::learn_from_threads(const Completion& completion, double work,
                                        std::uint64_t items) {
  DeviceView& view = view_.devices[index_of(completion.device)];
  const double seconds = completion.thread_seconds / view.threads;
  const auto thread_items = static_cast<double>(view.thread_items());
  const double unevenness = view_.unevenness(view);
  view.speed.observe_items({work, seconds}, static_cast<double>(items) / thread_items,
                           std::clamp(remembered_items_per_unevenness * unevenness * unevenness,
                                      least_remembered_items, most_remembered_items));
  LogMoments paces;
  std::uint64_t long_items = 0;
  for (const LongBatch& batch : completion.long_batches) {
    const double batch_work = view_.hints->work_in(batch.range);
    note_overrun({completion.device, batch.seconds - view.serial_seconds(batch_work)});
    paces += LogMoments::of(batch.seconds / view.threads / batch_work);
    long_items += batch.range.size();
    item_times_.observe(batch);
  }
  // The long batches alone would be a sample of the dearest.
  if (long_items < items) paces = LogMoments::of(seconds / work);
  devices_[index_of(completion.device)].totals.speeds.add(
      {std::max(view_.now - view_.started - completion.seconds, 0.0), work, seconds, paces});
}

void StageScheduler::note_overrun(Overrun overrun) {
  if (overrun.seconds > view_.unevenness_seconds(view_[overrun.device])) view_.overrun = overrun;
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
  view_.threads -= view.threads;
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
    const double work = view_.hints->work_in(view.queue.front().task.range);
    const double seconds = view_.now - view.since;
    // Once a backup has done its items, they are not what holds it up.
    totals.speeds.add({view.since - view_.started, work, seconds, LogMoments::of(seconds / work),
                       view.queue.front().written_off && complete() && view_.overrun.seconds == 0});
  }
  return totals;
}

}  // namespace yoke::detail
