// How a job's attempts and stages begin and end. What it does about a fault is in job_faults.cpp.

#include <algorithm>
#include <limits>
#include <utility>

#include <yoke/scheduler/job/job_controller.hpp>

namespace yoke::detail {
namespace {

/// Short tasks show a search's progress, and lose little when an earlier bad item turns up.
constexpr double search_task_seconds = 1;

}  // namespace

JobController::JobController(JobSpec spec, DeviceHealth& health, ShareScheduler& share)
    : spec_(std::move(spec)), health_(health), share_(share), devices_(spec_.devices.size()) {}

std::optional<ControllerCommand> JobController::take_command() {
  if (commands_.empty()) return std::nullopt;
  ControllerCommand command = std::move(commands_.front());
  commands_.pop_front();
  return command;
}

void JobController::start(double now) {
  if (attempts_++ == 0) started_ = now;
  state_ = State::running;
  stage_ = 0;
  leave_out_retired(nullptr);
  choose_trial();
  if (state_ == State::running && check_failed_items(now)) prepare_stage(0);
}

/// With all that is done left out as well.
Selection JobController::selection() const {
  Selection chosen = stage_ == 0 ? spec_.selection : Selection{};
  RangeSet done = spec_.stages[stage_].done();
  if (search_) {
    chosen.purpose = Selection::Purpose::search;
    done.add_all_but({0, spec_.positions_before(search_->blamed.position)}, spec_.items);
    for (const ItemRange range : search_->cleared.ranges()) done.add(range);
  }
  if (trial_) {
    chosen.purpose = Selection::Purpose::bisection;
    chosen.only_device = trial_->device;
    done.add_all_but(trial_->items, spec_.items);
  }
  if (!done.empty()) chosen.first = {};
  for (const ItemRange range : done.ranges()) chosen.left_out.add(range);
  return chosen;
}

void JobController::prepare_stage(std::size_t stage) {
  stage_ = stage;
  const Selection chosen = selection();
  purpose_ = chosen.purpose;
  const bool is_whole = purpose_ == Selection::Purpose::whole_job && chosen.left_out.empty();
  commands_.emplace_back(PrepareStage{stage, purpose_, is_whole, item_rules()});
}

void JobController::leave_out_retired(CachedPass* cached) {
  for (std::uint32_t i = 0; i < devices_.size(); ++i) {
    const DeviceId device{i};
    if (!health_.is_retired(device) || has_left(device)) continue;
    leave_out(device);
    if (cached != nullptr) cached->on_loss(device, {});
    commands_.emplace_back(DeviceLeft{device, DeviceLeft::Reason::was_retired});
  }
}

void JobController::open_stage(PreparedStage stage, double now) {
  leave_out_retired(stage.cached);
  Selection chosen = selection();
  StageSpec& spec = stage.spec;
  spec.done = std::move(chosen.left_out);
  spec.first = std::move(chosen.first);
  spec.shares = spec_.claim && !share_.may_have_all(*spec_.claim);
  for (std::uint32_t i = 0; i < devices_.size(); ++i) {
    if (has_left(DeviceId{i}) || chosen.only_device.value_or(DeviceId{i}) != DeviceId{i})
      spec.devices[i].least_items = 0;
  }
  // A collective reduces whatever a device holds, so none of that may lose a race.
  spec.backups = spec.backups && spec_.may_repeat_items && !stage.seals_only_at_end;
  if (stage.seals_only_at_end) spec.seal_seconds = std::numeric_limits<double>::infinity();
  if (search_) {
    // What a search has finished is then not lost with an open segment.
    spec.ordered = true;
    search_->deadline = now + search_->patience_seconds;
    stage.policy = make_adaptive({.max_task_seconds = search_task_seconds});
  }
  if (trial_) stage.policy = make_equal();

  scheduler_ = std::make_shared<StageScheduler>(spec, std::move(stage.policy), now, stage.cached);
  needs_devices_to_itself_ = stage.needs_devices_to_itself;
  seals_only_at_end_ = stage.seals_only_at_end;
  if (spec_.claim) share_.attach(*spec_.claim, *scheduler_);
  commands_.emplace_back(StageOpened{stage_, scheduler_, scheduler_->take_decisions()});
  advance();
}

void JobController::skip_stage() { finish_stage(true); }

std::optional<JobController::Committed> JobController::on_completion(const Completion& completion,
                                                                     OutputPlace place,
                                                                     FailedCount failed,
                                                                     double now) {
  health_.mark_on_time(completion.device);
  if (search_) search_->deadline = now + search_->patience_seconds;
  std::optional<Ledger::Segment> segment = scheduler_->on_completion(completion, now);
  if (!segment) return std::nullopt;
  if (stage_ == 0) devices_[index_of(segment->device)].committed_items += segment->items;
  if (search_) {
    for (const ItemRange range : segment->ranges) search_->cleared.add(range);
    search_->failed += failed;
  } else {
    spec_.stages[stage_].add(
        {segment->id, segment->device, segment->ranges, std::move(place), failed});
  }
  return Committed{std::move(*segment), !search_};
}

void JobController::on_vacancy(const Vacancy& vacancy, double now) {
  scheduler_->on_vacancy(vacancy, now);
}

void JobController::after_completions(double now) {
  if (check_failed_items(now)) advance();
}

void JobController::advance() {
  if (spec_.claim) share_.on_change(*spec_.claim);
  act_on_stage();
}

void JobController::act_on_stage() {
  if (Decisions made = scheduler_->take_decisions(); !made.tasks.empty() || !made.recalls.empty())
    commands_.emplace_back(std::move(made));
  const bool is_complete = scheduler_->complete();
  if (!is_complete && !scheduler_->stranded()) return;
  if (trial_) {
    if (is_complete) on_trial_passed();
    end_attempt();
  } else if (search_) {
    end({JobEnded::Reason::blamed_item});
  } else if (is_complete) {
    finish_stage(true);
  } else {
    end({JobEnded::Reason::no_device_left});
  }
}

void JobController::close_stage() {
  if (!scheduler_) return;
  lost_devices_.clear();
  if (spec_.claim) share_.detach(*spec_.claim);
  commands_.emplace_back(StageClosed{stage_, purpose_, std::exchange(scheduler_, nullptr)});
}

void JobController::finish_stage(bool is_complete) {
  close_stage();
  was_stage_complete_ = is_complete;
  if (spec_.stages[stage_].has_output_on_devices()) {
    commands_.emplace_back(CollectFromDevices{});
  } else if (!is_complete) {
    end_attempt();
  } else if (stage_ + 1 < spec_.stages.size()) {
    prepare_stage(stage_ + 1);
  } else {
    end({JobEnded::Reason::complete});
  }
}

void JobController::on_collected(bool is_whole) {
  if (!is_whole) return end_attempt();
  spec_.stages[stage_].settle_collected();
  finish_stage(was_stage_complete_);
}

void JobController::end_attempt() {
  close_stage();
  state_ = State::waiting;
  commands_.emplace_back(AttemptEnded{});
  drop_commits(stage_, [](const Commit& commit) { return commit.place.is_on_device; });
}

void JobController::end(JobEnded ending) {
  if (state_ == State::ended) return;
  close_stage();
  state_ = State::ended;
  commands_.emplace_back(ending);
}

double JobController::timer() const {
  if (!scheduler_) return std::numeric_limits<double>::infinity();
  double due = scheduler_->timer();
  if (search_) due = std::min(due, search_->deadline);
  return lost_devices_.empty() ? due : std::min(due, lost_devices_.front().deadline);
}

void JobController::on_timer(double now) {
  if (search_ && now >= search_->deadline) return end({JobEnded::Reason::blamed_item});
  if (!lost_devices_.empty() && now >= lost_devices_.front().deadline) {
    const DeviceId device = lost_devices_.front().device;
    lost_devices_.pop_front();
    return remove_device({device, DeviceLeft::Reason::retired_during_stage}, now);
  }
  scheduler_->on_timer(now);
  advance();
}

void JobController::hand_over(const HandOver& change, double now) {
  if (!scheduler_) return;
  scheduler_->hand_over(change.granted, change.revoked, now);
  // A new plan for this could undo the hand-over, and the next redo it, without end.
  act_on_stage();
}

void JobController::seal_all(double now) {
  if (!scheduler_ || seals_only_at_end_) return;
  scheduler_->recall_stuck_tasks(now);
  scheduler_->seal_all();
  advance();
}

void JobController::interrupt() {
  if (state_ == State::running) end_attempt();
}

bool JobController::has_output_at(SiteId site) const {
  return std::ranges::any_of(spec_.stages,
                             [&](const StageCommits& stage) { return stage.has_output_at(site); });
}

void JobController::on_site_lost(SiteId site) {
  const auto lies_there = [&](const Commit& commit) { return commit.place.includes(site); };
  for (std::size_t stage = 0; stage < spec_.stages.size(); ++stage) drop_commits(stage, lies_there);
}

void JobController::on_input_lost() {
  suspicion_.reset();
  large_items_.reset();
  drop_stages(0);
}

void JobController::drop_commits(std::size_t stage,
                                 const std::function<bool(const Commit&)>& is_lost) {
  std::vector<Commit> lost = spec_.stages[stage].drop(is_lost);
  if (lost.empty()) return;
  commands_.emplace_back(DropCommits{stage, std::move(lost)});
  // The items of a later stage are cut from this one's output, which will come out otherwise.
  if (stage + 1 < spec_.stages.size()) drop_stages(stage + 1);
}

void JobController::drop_stages(std::size_t first_stage) {
  for (std::size_t stage = first_stage; stage < spec_.stages.size(); ++stage)
    spec_.stages[stage] = {};
  commands_.emplace_back(DropStages{first_stage});
}

bool JobController::update_winding_up(bool is_in_the_way) {
  // A job that is between stages is waited for. Wound up, it would only come to that point again.
  const bool makes_way = is_in_the_way && scheduler_;
  const bool is_wanted = state_ == State::running && (makes_way || is_suspended_);
  if (std::exchange(winds_up_, is_wanted) == is_wanted) return false;
  share_.set_paused(spec_.claim.value(), is_wanted);
  return true;
}

void JobController::finish_winding_up(double now) {
  if (!winds_up_ || !scheduler_) return;
  const StageView& view = scheduler_->view();
  bool leaves_work = false;
  for (const DeviceView& device : view.devices) {
    if (!device.usable || (!device.granted && device.queue.empty())) continue;
    if (device.granted || !spec_.may_repeat_items || !view.is_stuck(device, now)) return;
    leaves_work = true;
  }
  leaves_work || trial_ ? end_attempt() : finish_stage(false);
}

}  // namespace yoke::detail
