// Which jobs run, and what a job's handle can ask for.

#include <algorithm>
#include <limits>
#include <utility>

#include "master/master.hpp"

namespace yoke::detail {
namespace {

/// Each keeps its side data on every rank.
constexpr std::size_t most_open_jobs = 64;

using RunState = JobRun::State;

bool is_running(const JobRun& run) { return run.state() == RunState::running; }

}  // namespace

void Master::on(SubmittedJob job) {
  if (!run_.report.first_job_start) run_.report.first_job_start = Clock::now();
  Jobs arrived;
  const JobRun& run = arrived.emplace_back(context_, std::move(job));
  // A checkpoint must find the results of the jobs that its run has passed over.
  run.is_passed_over() ? admit(arrived, arrived.begin()) : enqueue(arrived, arrived.begin());
  settle();
}

void Master::enqueue(Jobs& from, Jobs::iterator run) {
  const int priority = run->job().claim.priority;
  auto place = backlog_.end();
  while (place != backlog_.begin() && std::prev(place)->job().claim.priority < priority) --place;
  backlog_.splice(place, from, run);
}

void Master::admit(Jobs& from, Jobs::iterator run) {
  devices_.share.add(run->job().id.value(), run->job().claim, run_.now());
  jobs_.splice(jobs_.end(), from, run);
}

void Master::admit() {
  while (!backlog_.empty()) {
    const auto outranks = [&](JobRun& open) {
      return backlog_.front().job().claim.priority > open.job().claim.priority;
    };
    const auto rivals =
        jobs_.size() - static_cast<std::size_t>(std::ranges::count_if(jobs_, outranks));
    if (rivals >= most_open_jobs) return;
    admit(backlog_, backlog_.begin());
  }
}

void Master::set_aside(Jobs::iterator run) {
  devices_.share.remove(run->job().id.value());
  const std::shared_ptr<CachedDataset> cached = run->job().cached;
  suspended_.splice(suspended_.end(), jobs_, run);
  if (cached && std::ranges::none_of(jobs_, [&](JobRun& it) { return it.job().cached == cached; }))
    run_.messenger.broadcast(EvictDataset{*cached->lease});
}

void Master::settle() {
  if (std::exchange(is_settling_, true)) return;
  for (bool changed = true; changed;) {
    for (NodeGroup& group : groups_) group.start_next();
    changed = spread_retirements() || sweep();
    admit();
    changed = changed || hand_over() || start_one();
  }
  std::erase_if(unanswered_, [this](const JobCommand& command) {
    const std::optional<double> answer = answer_to(command);
    if (answer) command.answer->set_value(*answer);
    return answer.has_value();
  });
  is_settling_ = false;
}

bool Master::sweep() {
  for (auto run = jobs_.begin(); run != jobs_.end(); ++run) {
    const RunState before = run->state();
    run->tell(&JobController::finish_winding_up);
    if (run->state() == RunState::ended) {
      conclude(run);
      return true;
    }
    if (run->state() != RunState::waiting) continue;
    run->interrupt();
    if (run->controller().is_suspended()) {
      set_aside(run);
      return true;
    }
    run->update_winding_up(false);
    if (before != RunState::waiting) return true;
  }
  return false;
}

bool Master::spread_retirements() {
  const std::vector<DeviceId> devices = devices_.health.take_newly_retired();
  for (const DeviceId device : devices) {
    devices_.share.retire(device);
    run_.tile_speeds->retire(device);
    for (JobRun& run : jobs_)
      run.tell([&](JobController& job, double now) { job.on_retired(device, now); });
    give_up_blocks_of(device);
  }
  return !devices.empty();
}

bool Master::hand_over() {
  const HandOvers changes = devices_.share.decide(run_.now());
  for (const auto& change : changes) {
    find(change.first).second->tell([&](JobController& job, double now) {
      job.hand_over(change.second, now);
    });
  }
  return !changes.empty();
}

bool Master::start_one() {
  const auto start = [this](JobRun& run, bool is_alone) {
    saver_.on_start(run.job());
    run.start(is_alone);
    return true;
  };
  if (is_rebuilding()) {
    return !is_checking_ && jobs_.front().state() == RunState::waiting &&
           start(jobs_.front(), true);
  }
  const auto is_waiting = [](const JobRun& run) { return run.state() == RunState::waiting; };
  for (JobRun& run : jobs_) {
    if (is_waiting(run) && run.is_passed_over()) return start(run, false);
  }
  const auto next = std::ranges::find_if(jobs_, [&](JobRun& run) {
    return is_waiting(run) && devices_.share.may_start(run.job().id.value());
  });

  bool changed = false;
  bool is_blocked = false;
  for (JobRun& run : jobs_) {
    if (!is_running(run)) continue;
    const bool blocks = next != jobs_.end() && run.controller().needs_devices_to_itself();
    changed |= run.update_winding_up(blocks);
    is_blocked |= blocks;
  }
  if (changed || is_blocked || next == jobs_.end()) return changed;
  return start(*next, std::ranges::none_of(jobs_, is_running) &&
                          devices_.share.may_have_all(next->job().id.value()));
}

std::pair<Master::Jobs*, Master::Jobs::iterator> Master::find(ClaimId id) {
  for (Jobs* list : {&jobs_, &suspended_, &backlog_}) {
    const auto run = std::ranges::find_if(*list, [&](JobRun& it) { return it.job().id == id; });
    if (run != list->end()) return {list, run};
  }
  return {nullptr, {}};
}

void Master::on(JobCommand command) {
  const auto [list, run] = find(command.job);
  if (list == nullptr || is_settling_) return command.answer->set_value(0);
  switch (command.kind) {
    case JobCommand::Kind::cancel:
      if (list != &jobs_) admit(*list, run);
      run->fail({Failure::Kind::run, "it was cancelled"});
      break;
    case JobCommand::Kind::suspend:
      run->set_suspended(true);
      if (list == &backlog_) suspended_.splice(suspended_.end(), backlog_, run);
      break;
    case JobCommand::Kind::resume:
      run->set_suspended(false);
      if (list == &suspended_) enqueue(suspended_, run);
      break;
    case JobCommand::Kind::predict:
      if (list == &backlog_) admit(backlog_, run);
      if (list != &suspended_) devices_.share.time_first(command.job);
      break;
  }
  unanswered_.push_back(std::move(command));
  settle();
}

std::optional<double> Master::answer_to(const JobCommand& command) {
  if (command.kind == JobCommand::Kind::cancel || command.kind == JobCommand::Kind::resume)
    return 1;
  const auto [list, run] = find(command.job);
  if (list == nullptr) return 0;
  if (command.kind == JobCommand::Kind::suspend)
    return list == &suspended_ || !run->controller().is_suspended() ? std::optional(1.0)
                                                                    : std::nullopt;
  if (run->controller().is_suspended()) return std::numeric_limits<double>::infinity();
  return list == &jobs_ ? devices_.share.seconds_left(command.job) : std::nullopt;
}

}  // namespace yoke::detail
