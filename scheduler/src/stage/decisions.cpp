// What a stage decides after each event: who gets which items, and which items get a backup.

#include <algorithm>
#include <cmath>
#include <limits>

#include <yoke/scheduler/stage/stage_scheduler.hpp>

#include "forecast.hpp"
#include "stragglers.hpp"

namespace yoke::detail {
namespace {

/// One run of tasks is under way and the next waits, so no round trip sits between two. A run with
/// under this share of the work before it hides neither that nor an upload, and a third follows it.
constexpr double tiny_run_share = 0.1;
/// A segment is sealed once that costs under this share of the work in it.
constexpr double seal_share = 0.02;
/// Single items that share a segment commit together, so they are worth more of a seal each.
constexpr double seal_share_of_single = 0.1;

constexpr double grace_seconds = 2e-3;
/// In a directed pass, a worker holds completions back for up to a second.
constexpr double directed_grace_seconds = 1;

// These keep the cost of an event from growing with the cluster.
constexpr std::size_t forecasts_per_round = 4;
constexpr std::size_t small_cluster_devices = 16;
constexpr std::size_t devices_asked_per_event = 8;
constexpr double review_seconds_per_device = 2e-6;

/// While nothing happens, the timer slows down: it waits for this share of the silence so far.
constexpr double timer_share_of_silence = 0.1;

bool has_room_in_queue(const DeviceView& device) {
  const auto runs = std::ranges::count_if(
      device.queue, [](const QueuedTask& queued) { return queued.ends_run && !queued.started; });
  return runs < 2 || (device.queue.size() == 2 &&
                      device.queue.back().work < tiny_run_share * device.queue.front().work);
}

}  // namespace

void StageScheduler::decide(std::optional<DeviceId> first, bool asks_all) {
  view_.grace_seconds = directed() ? directed_grace_seconds : grace_seconds;
  asks_all |= idle() || directed();
  const bool looks_at_all = asks_all || events_until_forecast_ == 0;
  if (!looks_at_all) {
    --events_until_forecast_;
  } else if (view_.usable_devices > small_cluster_devices) {
    events_until_forecast_ = (view_.usable_devices - small_cluster_devices) / forecasts_per_round;
  }
  if (looks_at_all || std::isinf(view_.end)) update_forecast();
  hand_out(first, asks_all);
  if (has_waited_for_homes()) stop_directing();
  if (looks_at_all) take_back_late_tasks();
  if (directed() && ledger_.pending().count() == 0 && has_all_devices()) {
    for (Task& task : outbox_.tasks) {
      task.urgent = false;
      task.slow_seconds = cached_->slow_seconds(task.device, task.range);
    }
  }
  if (view_.backups && ledger_.pending().count() == 0 && !complete() && view_.now >= next_review_) {
    review_stragglers();
  }
  if (idle() && !complete() && !stranded() && has_all_devices()) throw PolicyStalled();
  set_timer();
}

void StageScheduler::update_forecast() {
  if (directed() || ledger_.pending().count() == 0) return;
  // Reckoning with the costliest item on offer ensures that the forecast leaves some device room
  // for its own.
  double work = 0;
  double item_work = 0;
  ledger_.pending().for_each_site([&](std::uint64_t position, double hinted_work) {
    const double cost = costs_.at(position);
    work += cost * hinted_work;
    item_work = std::max(item_work, cost * view_.hints->work_in({position, position + 1}));
  });
  const Forecast forecast(view_);
  view_.end = view_.now + forecast.seconds_for(std::max(work, item_work), item_work);
  view_.total_speed = forecast.total_speed();
  view_.fastest = forecast.fastest();
  view_.quickest = forecast.quickest();
}

void StageScheduler::hand_out(std::optional<DeviceId> first, bool asks_all) {
  const auto any_pending = [&] { return ledger_.pending().count() > 0; };
  if (asks_all) {
    // One run to each device in turn, so that a few items reach as many devices as they can.
    for (bool issued = true; issued;) {
      issued = false;
      for (auto next = hungry_.begin(); next != hungry_.end() && any_pending();) {
        issued |= offer_run(*next++);
      }
    }
  } else {
    while (first && any_pending() && offer_run(*first)) {
    }
    for (std::size_t asks = std::min(hungry_.size(), devices_asked_per_event);
         asks > 0 && !hungry_.empty() && any_pending(); --asks) {
      const auto next = hungry_.upper_bound(last_asked_);
      last_asked_ = next != hungry_.end() ? *next : *hungry_.begin();
      if (last_asked_ != first) offer_run(last_asked_);
    }
  }
  if (!any_pending()) seal_all();
}

void StageScheduler::seal_all() {
  while (!unsealed_.empty()) issue(*unsealed_.begin(), {.task = {.seal = true}});
}

/// A late task and those behind it were sized on a belief that no longer holds.
void StageScheduler::take_back_late_tasks() {
  next_late_ = std::numeric_limits<double>::infinity();
  // A device alone has nobody to give items to.
  if (!policy_->allows_rescues() || view_.usable_devices < 2) return;
  if (directed()) return take_back_from_devices_behind();
  for (DeviceView& device : view_.devices) {
    if (device.queue.empty() || device.queue.front().recalled || !device.speed.known()) continue;
    const double late_at = view_.late_at(device);
    if (late_at > view_.now) {
      next_late_ = std::min(next_late_, late_at);
      continue;
    }
    for (QueuedTask& queued : device.queue) recall(queued);
  }
}

void StageScheduler::take_back_from_devices_behind() {
  if (!has_all_devices()) return;
  for (std::uint32_t i = 0; i < view_.devices.size(); ++i) {
    const double behind_at = cached_->behind_at(view_, DeviceId{i});
    if (behind_at > view_.now) {
      next_late_ = std::min(next_late_, behind_at);
      continue;
    }
    cached_->on_recall(DeviceId{i});
    for (QueuedTask& queued : view_.devices[i].queue) recall(queued);
  }
}

void StageScheduler::review_stragglers() {
  next_review_ = view_.now + review_seconds_per_device * static_cast<double>(devices_.size());
  const std::vector<SegmentId> late = find_stragglers(view_, ledger_);
  if (late.empty()) return;
  for (const SegmentId id : late) doubt(id);
  stop_directing();
}

void StageScheduler::doubt(SegmentId id) {
  const Ledger::Segment& segment = ledger_.segment(id);
  if (directed()) cached_->on_late(segment.device);
  ledger_.doubt(id);
  devices_[index_of(segment.device)].totals.backed_up_items += segment.items;
  // A segment that is under way races with its backup. One that only waits is taken back.
  write_off(segment, view_[segment.device].queue.front().task.segment != id);
}

bool StageScheduler::has_stand_in(DeviceId device) const {
  return std::ranges::any_of(view_.devices, [&](const DeviceView& other) {
    return &other != &view_[device] && other.is_sound();
  });
}

void StageScheduler::back_up(DeviceId device, double now) {
  std::set<SegmentId> trusted;
  for (const QueuedTask& queued : view_[device].queue) {
    if (ledger_.is_trusted(queued.task.segment)) trusted.insert(queued.task.segment);
  }
  if (trusted.empty()) return;
  view_.now = now;
  for (const SegmentId id : trusted) doubt(id);
  for (QueuedTask& queued : view_.devices[index_of(device)].queue) recall(queued);
  if (!policy_->allows_rescues()) policy_ = make_adaptive();
  stop_directing();
  decide(std::nullopt, true);
}

void StageScheduler::recall_stuck_tasks(double now) {
  if (!policy_->allows_rescues()) return;
  for (DeviceView& device : view_.devices) {
    if (!view_.is_stuck(device, now)) continue;
    for (QueuedTask& queued : device.queue) recall(queued);
  }
}

bool StageScheduler::has_waited_for_homes() const {
  return directed() && idle() && !complete() && !has_all_devices() &&
         withheld_devices_ < view_.usable_devices &&
         view_.now >= std::max(last_completion_, last_hand_over_) + home_patience_seconds_;
}

void StageScheduler::stop_directing() {
  if (directed()) cached_->stop_directing();
  view_.grace_seconds = grace_seconds;
  update_forecast();
  hand_out(std::nullopt, true);
}

void StageScheduler::set_timer() {
  const std::size_t granted_devices = view_.usable_devices - withheld_devices_;
  const bool watches = ledger_.pending().count() > 0 ? view_.busy_devices < granted_devices
                                                     : view_.backups && !complete();
  const double wait_seconds = std::max({grace_seconds / 2, view_.grace_seconds / 16,
                                        timer_share_of_silence * (view_.now - last_completion_)});
  const double least_wait_seconds =
      review_seconds_per_device * static_cast<double>(devices_.size());
  const double wanted =
      std::max(watches ? std::min(next_late_, view_.now + wait_seconds) : next_late_,
               view_.now + least_wait_seconds);
  // Events that keep coming must not put it off.
  timer_ =
      timer_ > view_.now && (watches || next_late_ <= timer_) ? std::min(timer_, wanted) : wanted;
}

bool StageScheduler::offer_run(DeviceId device) {
  const std::optional<Offer> offer = offer_for(device);
  if (!offer) {
    hungry_.erase(device);
    return false;
  }
  const std::vector<ItemRange> run = next_run(device, *offer);
  for (const ItemRange& range : run) assign(device, range, &range == &run.back(), offer->is_single);
  return !run.empty();
}

/// Nothing unless the device has room for it.
std::optional<Offer> StageScheduler::offer_for(DeviceId device) {
  DeviceView& view = view_.devices[index_of(device)];
  if (!has_room_in_queue(view) || !view.takes_work()) return std::nullopt;
  if (directed()) return Offer{};

  const PendingItems& pending = ledger_.pending();
  DeviceState& state = devices_[index_of(device)];
  if (!state.ships && pending.must_ship_to(state.site)) {
    // What shipping costs is measured like any speed, starting from the one without it.
    state.ships = true;
    view.speed = SpeedModel({view.speed.speed(), view.speed.fixed_seconds()});
  }
  const ItemRange range = !first_.empty()   ? first_.back()
                          : shards_.empty() ? pending.next_for(state.site, state.host)
                                            : shards_.next_for(state.host, pending);
  const bool may_go_singly =
      view.threads > 0 && policy_->takes_single_items() && first_.empty() && shards_.empty();
  const std::optional<ItemRange> single =
      may_go_singly ? single_items_.next_for(view_, view, pending, range) : std::nullopt;
  if (!single) return Offer{range, costs_.at(range.begin)};
  if (view.idle_threads() == 0) return std::nullopt;
  return Offer{*single, costs_.at(single->begin), true};
}

std::vector<ItemRange> StageScheduler::next_run(DeviceId device, const Offer& offer) {
  view_.pending_items = ledger_.pending().count();
  if (directed()) return cached_->next_run(view_, device);

  view_.offer = offer;
  const std::uint64_t items = policy_->next_task_items(view_, device);
  if (items == 0) return {};
  const ItemRange task{offer.range.begin, offer.range.begin + std::min(items, offer.range.size())};
  if (!shards_.empty()) shards_.note_task(devices_[index_of(device)].host, task);
  if (!first_.empty()) {
    first_.back().begin = task.end;
    if (first_.back().empty()) first_.pop_back();
  }
  return {task};
}

void StageScheduler::assign(DeviceId device, ItemRange range, bool ends_run, bool is_single) {
  DeviceState& state = devices_[index_of(device)];
  DeviceView& view = view_.devices[index_of(device)];
  const bool opens_segment = !state.unsealed;
  if (opens_segment) {
    state.unsealed = ledger_.open(device);
    state.unsealed_work = state.unsealed_seconds = 0;
    unsealed_.insert(device);
  }
  if (ledger_.pending().must_ship_to(state.site) &&
      ledger_.pending().lies_away_from(state.host, range.begin))
    state.totals.shipped_items += range.size();
  ledger_.take(*state.unsealed, range);
  view.assigned_items += range.size();

  const double work = costs_.at(range.begin) * view_.hints->work_in(range);
  state.unsealed_work += work;
  const double task_seconds = is_single ? std::max(view.serial_seconds(work), long_item_seconds)
                              : view.speed.measured() ? view.speed.seconds_for(work)
                                                      : 0;
  const bool cheap = view.seal_seconds <= (is_single ? seal_share_of_single : seal_share) *
                                              (state.unsealed_seconds + task_seconds);
  const bool seals = ordered_ || (ends_run && cheap);
  const bool runs_beside_others = is_single || (!view.queue.empty() && view.queue.front().started);
  // The blocks of a cached input are recorded in the order of their tasks.
  const bool may_overtake = opens_segment && seals && runs_beside_others && cached_ == nullptr;
  issue(device,
        {.task = {.range = range, .seal = seals, .urgent = ends_run, .may_overtake = may_overtake},
         .work = work,
         .ends_run = ends_run,
         .shipped = state.ships,
         .started = is_single ? std::optional(Started{1, view_.now}) : std::nullopt});
}

void StageScheduler::issue(DeviceId device, QueuedTask queued) {
  DeviceState& state = devices_[index_of(device)];
  DeviceView& view = view_.devices[index_of(device)];
  queued.task.id = TaskId{tasks_issued_++};
  queued.task.device = device;
  queued.task.segment = *state.unsealed;
  queued.task.stage_seconds_left = std::isinf(view_.end) ? 0 : std::max(view_.end - view_.now, 0.0);
  queued.segment_work = state.unsealed_work;
  if (queued.task.seal) {
    state.unsealed.reset();
    unsealed_.erase(device);
  }
  if (view.queue.empty()) ++view_.busy_devices;
  if (view.queue.empty() || queued.started) view.since = view_.now;
  view.queue.push_back(queued);
  ++tasks_in_flight_;
  outbox_.tasks.push_back(queued.task);
}

}  // namespace yoke::detail
