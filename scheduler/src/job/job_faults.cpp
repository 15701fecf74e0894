// What a job does when an item or a device fails.

#include <algorithm>
#include <utility>

#include <yoke/scheduler/job/job_controller.hpp>

namespace yoke::detail {
namespace {

constexpr double least_search_patience_seconds = 10;
/// Each such item ends an attempt on all devices, so a device that keeps meeting them leaves.
constexpr std::uint32_t most_large_items_of_device = 8;

}  // namespace

ItemRules JobController::item_rules() const {
  const std::uint64_t most = spec_.max_failed_items;
  if (stage_ > 0) return {};
  const bool fails_large_items =
      (large_items_ && large_items_->fits_nowhere()) ||
      std::ranges::count(devices_, Role::takes_part, &DeviceState::role) == 1;
  // Once enough have failed, devices report the next at once.
  if (search_) {
    return {search_->blamed.counts_as_failed ? 0 : most, false, search_->blamed.position,
            fails_large_items};
  }
  // A job that cannot start again screens from the first item on.
  return {most, spec_.may_repeat_items ? has_failed_late_ : most > 0 && spec_.may_reject_items,
          std::nullopt, fails_large_items};
}

/// Tracing a fault to an item runs items again.
bool JobController::may_blame_items() const {
  return stage_ == 0 && spec_.may_repeat_items &&
         spec_.selection.purpose != Selection::Purpose::debug;
}

void JobController::on_fault(const TaskFault& fault, double now) {
  if (has_left(fault.task.device)) return;
  if (fault.kind == FaultKind::emits_kept) {
    const bool may_screen = spec_.may_repeat_items && !std::exchange(has_failed_late_, true);
    may_screen ? end_attempt() : end({JobEnded::Reason::fault, FaultKind::run});
  } else if (fault.kind == FaultKind::item_too_large) {
    note_large_item(fault);
  } else if (fault.item) {
    blame({*fault.item, fault.kind}, now);
  } else if (suspect_items(fault)) {
    end_attempt();
  } else if (fault.kind == FaultKind::device_unfit || fault.kind == FaultKind::kernel_incomplete ||
             retires_device(fault.kind)) {
    lose_device(fault, now);
  } else {
    end({JobEnded::Reason::fault, fault.kind});
  }
}

/// Returns whether the attempt goes on.
bool JobController::check_failed_items(double now) {
  FailedCount failed = search_ ? search_->failed : FailedCount{};
  for (const StageCommits& stage : spec_.stages) failed += stage.failed();
  const bool has_too_many =
      failed.items > spec_.max_failed_items || (search_ && search_->blamed.counts_as_failed);
  if (!has_too_many || failed.items == 0) return true;
  if (search_ && failed.lowest_position >= search_->blamed.position) return true;
  blame({{failed.lowest_position, true}, std::nullopt}, now);
  return state_ == State::running;
}

/// Ends the job, or else has it look for an earlier item that fails.
void JobController::blame(ItemBlamed blamed, double now) {
  commands_.emplace_back(blamed);
  if (!may_blame_items() || spec_.selection.purpose == Selection::Purpose::sample ||
      blamed.item.position == 0)
    return end({JobEnded::Reason::blamed_item});
  // The job's age is the only measure of how long its items may take.
  if (!search_) search_ = {{}, std::max(least_search_patience_seconds, 2 * (now - started_))};
  search_->blamed = blamed.item;
  if (scheduler_) end_attempt();
  suspicion_.reset();
  large_items_.reset();
  trial_.reset();
}

void JobController::note_large_item(const TaskFault& fault) {
  // A bisection that this breaks off starts again when its fault comes back.
  suspicion_.reset();
  if (!large_items_) large_items_.emplace(fault.task.range);
  large_items_->on_too_small(fault.task.device);
  end_attempt();
}

void JobController::choose_trial_for_large_items() {
  std::vector<LargeItems::Candidate> candidates;
  for (std::uint32_t i = 0; i < devices_.size(); ++i) {
    if (!has_left(DeviceId{i}))
      candidates.push_back({DeviceId{i}, spec_.devices[i].is_gpu, spec_.devices[i].memory_bytes});
  }
  trial_ = large_items_->next_trial(std::move(candidates));
  if (!trial_) large_items_.reset();
}

void JobController::on_trial_passed() {
  if (suspicion_) return suspicion_->bisection.on_pass();
  const LargeItems placed = std::exchange(large_items_, std::nullopt).value();
  if (placed.fits_nowhere()) return;
  for (const DeviceId device : placed.too_small()) {
    if (++devices_[index_of(device)].large_items < most_large_items_of_device || has_left(device))
      continue;
    leave_out(device);
    commands_.emplace_back(DeviceLeft{.device = device,
                                      .reason = DeviceLeft::Reason::fails_where_another_passes,
                                      .items = trial_->items});
  }
}

/// Returns whether the fault is to be traced by bisection.
bool JobController::suspect_items(const TaskFault& fault) {
  if (fault.kind != FaultKind::thrown && fault.kind != FaultKind::device_call) return false;
  if (std::exchange(large_items_, std::nullopt)) trial_.reset();
  if (trial_) {
    if (trial_->device == suspicion_->bisection.device()) {
      suspicion_->fault = fault.kind;
    } else {
      suspicion_->witness = trial_->device;
    }
    suspicion_->bisection.on_failure(fault.task.range);
    return true;
  }
  if (!may_blame_items() || !spec_.runs_user_code || fault.task.range.empty()) return false;
  const bool is_partly_done = std::ranges::any_of(
      selection().left_out.ranges(),
      [&](ItemRange done) { return !shared_items(done, fault.task.range).empty(); });
  suspicion_ = {Bisection(fault.task.device, fault.task.range), fault.kind};
  if (is_partly_done) suspicion_->partly_done = fault.task.range;
  return true;
}

void JobController::lose_device(const TaskFault& fault, double now) {
  const DeviceId device = fault.task.device;
  const bool hangs = fault.kind == FaultKind::device_hang;
  if (retires_device(fault.kind)) health_.retire(device);
  std::optional<JobEnded> ending;
  if (hangs && !spec_.may_repeat_items) {
    ending = {JobEnded::Reason::fault, FaultKind::run};
  } else if ((hangs || fault.kind == FaultKind::device_sticky) && stage_ == 0 &&
             spec_.runs_user_code) {
    // A sticky error takes all GPUs of its process.
    const std::uint64_t place =
        hangs ? index_of(device) : ~index_of(spec_.devices[index_of(device)].site);
    if (const std::optional<ItemRange> items = crashes_.add(place, fault.task.range))
      ending = {JobEnded::Reason::items_crash_devices, FaultKind::run, *items};
  }
  DeviceLeft departure{.device = device, .reason = DeviceLeft::Reason::failed, .fault = fault.kind};
  if (!ending) return remove_device(std::move(departure), now);
  departure.is_survived = false;
  commands_.emplace_back(std::move(departure));
  end(*ending);
}

void JobController::on_retired(DeviceId device, double now) {
  if (!scheduler_ || has_left(device)) return;
  DeviceLeft departure{device, DeviceLeft::Reason::retired_during_stage};
  // Items that must not be repeated may still be running there.
  if (spec_.may_repeat_items || scheduler_->view()[device].queue.empty())
    return remove_device(std::move(departure), now);
  if (spec_.lost_items_seconds) {
    lost_devices_.push_back({device, now + *spec_.lost_items_seconds});
    return hand_over({.granted = {}, .revoked = {device}}, now);
  }
  commands_.emplace_back(std::move(departure));
  end({JobEnded::Reason::fault, FaultKind::run});
}

void JobController::remove_device(DeviceLeft departure, double now) {
  leave_out(departure.device);
  departure.last_view = scheduler_->view()[departure.device];
  auto& told = std::get<DeviceLeft>(commands_.emplace_back(std::move(departure)));
  scheduler_->remove_device(told.device, now);
  // The other devices only sit a trial out.
  told.is_survived = trial_ || !scheduler_->stranded();
  advance();
}

void JobController::on_late(DeviceId device, double now) {
  if (has_left(device) || !spec_.may_repeat_items || !scheduler_->has_stand_in(device)) return;
  // A collective would wait for the device, and the next attempt does without.
  if (needs_devices_to_itself_) return end_attempt();
  scheduler_->back_up(device, now);
  advance();
}

/// The device that has best shown that it can run the job.
std::optional<DeviceId> JobController::witness_against(DeviceId device) const {
  // With no item to spare, what a CPU throws fails the job either way.
  if (!spec_.devices[index_of(device)].is_gpu && spec_.max_failed_items == 0) return std::nullopt;
  std::optional<DeviceId> best;
  for (std::uint32_t i = 0; i < devices_.size(); ++i) {
    if (DeviceId{i} == device || has_left(DeviceId{i})) continue;
    if (!best || devices_[i].committed_items > devices_[index_of(*best)].committed_items)
      best = DeviceId{i};
  }
  return best;
}

void JobController::choose_trial() {
  trial_.reset();
  if (large_items_) return choose_trial_for_large_items();
  if (!suspicion_) return;
  Bisection& bisection = suspicion_->bisection;
  if (has_left(bisection.device())) return suspicion_.reset();
  if (bisection.verdict() == Bisection::Verdict::open)
    trial_ = bisection.next_trial(witness_against(bisection.device()));
  if (!trial_) give_verdict(*std::exchange(suspicion_, std::nullopt));
}

void JobController::give_verdict(const Suspicion& suspicion) {
  const DeviceId device = suspicion.bisection.device();
  const ItemRange items = suspicion.bisection.suspects();
  const Bisection::Verdict verdict = suspicion.bisection.verdict();
  if (verdict == Bisection::Verdict::item_fails) {
    spec_.stages.front().settle({items}, {1, items.begin});
    commands_.emplace_back(ItemSetAside{items.begin, device, suspicion.witness});
    return;
  }
  const bool repeats = verdict == Bisection::Verdict::device_fails || suspicion.partly_done;
  if (!repeats && suspicion.fault == FaultKind::thrown)
    return end({JobEnded::Reason::fault, FaultKind::run});
  leave_out(device);
  if (!repeats) health_.retire(device);
  commands_.emplace_back(DeviceLeft{.device = device,
                                    .reason = repeats
                                                  ? DeviceLeft::Reason::fails_where_another_passes
                                                  : DeviceLeft::Reason::failure_did_not_repeat,
                                    .items = verdict == Bisection::Verdict::device_fails
                                                 ? items
                                                 : suspicion.partly_done.value_or(items)});
}

}  // namespace yoke::detail
