#include "master/master.hpp"

#include <algorithm>
#include <csignal>
#include <limits>
#include <set>
#include <utility>

#include "base/short_list.hpp"
#include "report/job_list.hpp"

namespace yoke::detail {

Master::Master(MasterServices run, std::shared_ptr<Journal> journal, EndRun end_run)
    : run_(std::move(run)),
      end_run_(std::move(end_run)),
      saver_(run_, results_, {&jobs_, &backlog_, &suspended_}, std::move(journal)) {
  run_.messenger.set_nodes(devices_.nodes());
  for (std::uint32_t rank = 1; rank < devices_.nodes().size(); ++rank) {
    if (run_.messenger.is_lost(Rank{rank})) run_.messenger.broadcast(RankGone{Rank{rank}});
  }
}

decltype(JobContext::post) Master::poster() {
  return [this, loop = run_.loop](std::function<void()> event) {
    loop->post([this, event = std::move(event)] {
      if (is_settling_) return;
      event();
      settle();
    });
  };
}

JobRun* Master::in_stage(StageId stage) {
  const auto run = std::ranges::find_if(jobs_, [&](const JobRun& it) { return it.is_in(stage); });
  return run != jobs_.end() ? &*run : nullptr;
}

bool Master::is_rebuilding() {
  return is_checking_ || (!jobs_.empty() && jobs_.front().job().rebuilds);
}

void Master::on(Received& received) {
  if (const auto* report = std::get_if<Unreachable>(&received.message))
    return on(received.from, *report);
  if (const auto* request = std::get_if<StopRequest>(&received.message)) return on(*request);
  if (std::holds_alternative<DumpRequest>(received.message)) return run_.observer.dump();
  if (is_settling_) return;
  if (const auto* done = std::get_if<TasksDone>(&received.message)) {
    for (const BytesFrom& bytes : done->received)
      run_.messenger.count(bytes.from, received.from, bytes.bytes, 0);
    if (JobRun* const run = in_stage(done->stage)) run->on(received.from, *done);
  } else if (const auto* failed = std::get_if<TaskFailed>(&received.message)) {
    if (JobRun* const run = in_stage(failed->stage)) run->on(*failed);
  } else if (const auto* late = std::get_if<DeviceLate>(&received.message)) {
    if (JobRun* const run = in_stage(late->stage)) run->on(*late);
  } else if (const auto* lost = std::get_if<BlocksLost>(&received.message)) {
    on(received.from, *lost);
  } else if (auto* reply = std::get_if<PeerReply>(&received.message)) {
    const auto group = std::ranges::find_if(
        groups_, [&](const NodeGroup& it) { return it.member_of(reply->device).has_value(); });
    group->on(std::move(*reply));
  }
  settle();
}

double Master::next_timer() const {
  double due = is_settling_ ? std::numeric_limits<double>::infinity() : devices_.share.timer();
  for (const JobRun& run : jobs_) due = std::min(due, run.controller().timer());
  return due;
}

TimePoint Master::on_round() {
  if (const double now = run_.now(); next_timer() <= now) {
    for (JobRun& run : jobs_) {
      if (run.controller().timer() <= now) run.tell(&JobController::on_timer);
    }
    settle();
  }
  const TimePoint save = saver_.on_round(is_rebuilding());
  const TimePoint show = run_.observer.on_round();
  const TimePoint clock_start = run_.report.first_job_start.value_or(run_.report.entered);
  return std::min({save, show, seconds_after(clock_start, next_timer())});
}

void Master::on(Rank from, const Unreachable& report) {
  std::vector<Rank> silent = report.ranks;
  std::erase_if(silent, [&](Rank rank) { return run_.messenger.is_lost(rank); });
  if (silent.empty()) return;
  // One that cannot reach several is the one that is cut off.
  const bool is_isolated = !complainers_.insert(from).second || silent.size() > 1;
  const Rank other = is_isolated ? silent.front() : from;
  on_loss(is_isolated ? from : silent.front(),
          "has no link to " + run_.report.roster.place_of(other));
}

void Master::on(StopRequest request) {
  saver_.save_soon([this, signal = request.signal](const std::string& news) {
    const char* const name = signal == SIGTERM  ? "SIGTERM"
                             : signal == SIGINT ? "SIGINT"
                                                : "a signal";
    end_run_(128 + signal, fmt::format("stopped by {}; {}", name, news));
  });
}

void Master::on_loss(Rank rank, const std::string& reason) {
  give_up_on(rank, reason, run_.messenger, run_.report);
  run_.messenger.broadcast(RankGone{rank});
  run_.leases.repeat_recent_drops();
  for (std::uint32_t i = 0; i < devices_.size(); ++i) {
    if (devices_[DeviceId{i}].rank == rank) devices_.retire(DeviceId{i}, "its rank " + reason);
  }

  recover_from_loss_of(static_cast<SiteId>(rank));
  settle();
}

void Master::on(Rank from, const BlocksLost& lost) {
  for (std::uint32_t i = 0; i < devices_.size(); ++i) {
    const DeviceId id{i};
    if (devices_[id].rank != from || devices_[id].local_index != lost.local_device) continue;
    if (devices_.health.is_retired(id)) return;
    devices_.retire(id, lost.cause);
    devices_.notify_fault(
        id, fmt::format("going on without a GPU: {} ({})", lost.cause, devices_.place_of(id)));
  }
}

void Master::give_up_blocks_of(DeviceId device) {
  const std::optional<SiteId> site = devices_.memory_of(device);
  if (!site) return;
  bool is_costly = is_rebuilding() || results_.any_lies_at(*site);
  for (const Jobs* list : {&jobs_, &backlog_, &suspended_}) {
    for (const JobRun& run : *list) is_costly |= run.controller().has_output_at(*site);
  }
  if (is_costly) recover_from_loss_of(*site);
  run_.messenger.send(devices_[device].rank, GpuGone{devices_[device].local_index});
}

void Master::recover_from_loss_of(SiteId site) {
  // A rank may have failed to pass a message on, and rebuilds take all devices. So the stages start
  // anew.
  for (JobRun& run : jobs_) {
    if (!run.job().outlasts_losses()) run.interrupt();
  }
  const bool was_rebuilding = is_rebuilding();
  is_checking_ = false;
  for (; !jobs_.empty() && jobs_.front().job().rebuilds; jobs_.pop_front())
    jobs_.front().withdraw();
  std::vector<SubmittedJob> rebuilds = results_.on_loss(site, was_rebuilding);
  for (Jobs* list : {&jobs_, &backlog_, &suspended_}) {
    for (auto next = list->begin(); next != list->end();) {
      const auto run = next++;
      if (run->state() != JobRun::State::ended) run->on_loss(site);
      if (run->state() == JobRun::State::ended && list != &jobs_) admit(*list, run);
    }
  }
  const auto first_of_driver = jobs_.begin();
  for (SubmittedJob& job : rebuilds) jobs_.emplace(first_of_driver, context_, std::move(job));
}

void Master::abandon_jobs(const std::string& reason) {
  for (Jobs* list : {&jobs_, &backlog_, &suspended_}) {
    for (JobRun& run : *list) {
      if (run.controller().attempts() == 0 || run.state() == JobRun::State::ended) continue;
      run.fail({Failure::Kind::run, reason});
      run_.report.seconds = run_.now();
    }
  }
  is_settling_ = true;
  unanswered_.clear();
  saver_.close();
}

void Master::finish() {
  if (const std::optional<std::string> notice = history_.profiles.save())
    run_.report.notify(*notice);
  saver_.remove_checkpoint();

  std::set<std::string> names;
  for (const JobReport& job : run_.report.jobs) names.insert(job.name);
  if (run_.settings.debug.job > 0)
    run_.report.notify(
        fmt::format("debug.job is {}, but the driver ran no such job", run_.settings.debug.job));
  if (run_.settings.sample.fraction > 0) {
    const std::string& wanted = run_.settings.sample.job;
    run_.report.notify(fmt::format("sample.fraction is set, but the driver ran no job{}",
                                   wanted.empty() ? " that has a map" : " named " + wanted));
  }
  if (names.empty() || names.contains(std::string(other_jobs_name))) return;
  for (const auto& [name, overrides] : run_.settings.job_overrides) {
    if (names.contains(name)) continue;
    run_.report.notify(
        fmt::format("[job.\"{}\"] matched no job; those that ran are {}", name, short_list(names)));
  }
}

void Master::conclude(Jobs::iterator run) {
  run_.report.seconds = run_.now();
  run->job().rebuilds ? conclude_rebuild(run) : conclude_job(run);
}

void Master::end_after_sample(JobRun& run) {
  try {
    if (const Failure* failure = run.outcome().failure())
      std::rethrow_exception(
          Failure{failure->kind, failure_text(run.job().plan.name, failure->message)}
              .to_exception());
    const auto& jobs = run_.report.jobs;
    const auto job =
        std::ranges::find_if(jobs, [](const JobReport& it) { return it.sample.has_value(); });
    end_run_(0, conclude_sample(*job, run_.report.roster, run_.settings.sample.file));
  } catch (const Error&) {
    const Failure failure = Failure::current();
    end_run_(failure.exit_code(), failure.message);
  }
}

void Master::conclude_job(Jobs::iterator place) {
  JobRun& run = *place;
  if (run.is_sampled()) end_after_sample(run);
  if (run.is_debugged()) {
    const Failure* failure = run.outcome().failure();
    end_run_(failure != nullptr ? failure->exit_code() : 0,
             failure != nullptr
                 ? failure_text(run.job().plan.name, failure->message)
                 : fmt::format("job {} ran debug.items without failing", run.job().plan.name));
  }
  JobResult result = result_of(run);
  saver_.on_end(run.job(), result);
  std::promise<JobResult> promised = std::move(run.job().result);
  // What only the job held is dropped before the driver can start another.
  devices_.share.remove(run.job().id.value());
  jobs_.erase(place);
  promised.set_value(std::move(result));
}

JobResult Master::result_of(JobRun& run) {
  const SubmittedJob& job = run.job();
  JobOutcome& outcome = run.outcome();
  JobResult result{.tallies = std::move(outcome.tallies)};
  if (const Failure* failure = outcome.failure()) result.failure = *failure;
  if (const auto* cells = std::get_if<JobOutcome::Cells>(&outcome.result)) result.rows = *cells;
  if (!result.tallies.set_aside.empty()) result.input = job.input;
  if (result.failure || result.rows) return result;

  if (const auto* place = std::get_if<JobOutcome::Place>(&outcome.result)) {
    result.stored = results_.add(job, (*place)->layout.shape);
    result.stored->set_place(*place);
  } else {
    const FinishedJob& saved = *job.entry->finished;
    result.stored = results_.add(job, {saved.job.positions, job.result_columns});
    if (saved.rows) {
      results_.set_copy(*result.stored, saved.rows);
    } else {
      result.stored->lineage->is_absent = true;
      result.stored->fail(
          {Failure::Kind::input,
           fmt::format("the checkpoint in '{}' lacks the result of job {}, which the run that "
                       "saved it had no more use for; remove that folder to start afresh",
                       run_.settings.checkpoint_dir, job.plan.name)});
    }
  }
  result.rows = make_result_source(result.stored);
  return result;
}

void Master::conclude_rebuild(Jobs::iterator run) {
  const std::shared_ptr<Result> result = run->job().rebuilds;
  const JobOutcome outcome = std::move(run->outcome());
  jobs_.erase(run);
  if (const Failure* failure = outcome.failure()) {
    return result->fail(
        {failure->kind, fmt::format("job {} could not make its lost result again: {}",
                                    result->lineage->job, failure->message)});
  }
  is_checking_ = true;
  results_.replace(result, std::get<JobOutcome::Place>(outcome.result), [this] {
    is_checking_ = false;
    settle();
  });
}

}  // namespace yoke::detail
