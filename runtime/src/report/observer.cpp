#include "report/observer.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "io/own_output.hpp"

namespace yoke::detail {
namespace {

/// mpirun passes one signal on to all ranks, and an idle one may take a second to see it.
constexpr double dump_pause_seconds = 1.5;
constexpr double flush_seconds = 1;
/// A driver may name each of its jobs.
constexpr std::size_t most_names_counted = 256;

std::size_t most_spans_each(std::size_t devices) {
  return std::clamp<std::size_t>(16384 / devices, 16, 256);
}

std::vector<std::uint32_t> cpu_threads_of(const Roster& roster) {
  std::vector<std::uint32_t> threads;
  threads.reserve(roster.devices.size());
  for (const ClusterDevice& device : roster.devices)
    threads.push_back(device.info.kind == DeviceKind::cpu ? device.info.threads : 0);
  return threads;
}

}  // namespace

Observer::Observer(const LogSettings& log, RunReport& report)
    : level_(log.level),
      report_(report),
      display_(log, report.roster),
      work_seconds_(report.roster.devices.size()) {
  if (!log.trace_file.empty()) {
    trace_.emplace(log.trace_file, report);
    note_report(log.trace_file);
  }
  report.timelines.assign(work_seconds_.size(), Timeline(most_spans_each(work_seconds_.size())));
  for (std::uint32_t i = 0; level_ >= LogLevel::debug && i < work_seconds_.size(); ++i) {
    print_notice(fmt::format("using {}, with {}", report.roster.place_of(DeviceId{i}),
                             count_text(report.roster.devices[i].info.threads, "thread")));
  }
}

double Observer::spend(Use use) {
  const double present = now();
  if (open_stages_ == 0) budget_[use] += present - std::exchange(spent_until_, present);
  return present;
}

void Observer::on_job_start(JobReport& job, double expected_seconds) {
  const auto is_active = [](const auto& open) { return !open.second.is_suspended; };
  const double start =
      spend(std::ranges::any_of(open_jobs_, is_active) ? Use::redone : Use::driver);
  if (!job.number) {
    if (jobs_started_ == 0 && trace_)
      trace_->add_span("start-up", "run", -report_.start_up_seconds(), 0);
    job.number = JobNumber{jobs_started_++};
    job.from_seconds = start;
    open_jobs_[*job.number].used.work_seconds.resize(work_seconds_.size());
    if (passes_.size() == most_names_counted && !passes_.contains(job.name)) passes_.clear();
    open_jobs_[*job.number].pass = ++passes_[job.name];
  }
  OpenJob& open = open_jobs_.at(*job.number);
  open.report = &job;
  open.is_suspended = false;
  open.range.emplace("job " + job.name);
  if (open_stages_ == 0) display_.on_job_start(Clock::now(), expected_seconds);
}

void Observer::on_job_pause(const JobReport& job, bool is_suspended) {
  OpenJob& open = open_jobs_.at(job.number.value());
  open.range.reset();
  open.is_suspended = is_suspended;
  if (is_suspended && open_stages_ == 0) display_.on_job_end();
}

void Observer::on_job_end(const JobReport& job) {
  if (!job.number) return;
  const double end = spend(Use::tail);
  const auto open = open_jobs_.extract(*job.number);
  StageBudget& used = open.mapped().used;
  const double map_work_seconds = open.mapped().map_work_seconds;

  // Work may commit, and yet be lost with its rank.
  const auto needed = static_cast<double>(job.items - job.resumed_items);
  const auto kept = static_cast<double>(open.mapped().kept_items);
  const double work = used.budget[Use::work];
  const double repeated = job.is_rebuild  ? work
                          : kept > needed ? map_work_seconds * (1 - needed / kept)
                                          : 0;
  used.budget[Use::work] -= repeated;
  used.budget[Use::redone] += repeated;
  budget_ += used.budget;
  for (std::size_t i = 0; work > 0 && i < work_seconds_.size(); ++i)
    work_seconds_[i] += used.work_seconds[i] * (1 - repeated / work);

  // The driver may print now.
  display_.on_job_end();
  if (trace_) trace_->add_span(job.name, "job", job.from_seconds, end);
  if (level_ >= LogLevel::debug) {
    print_notice(fmt::format("{:.3f} s: job {} {} after {}", end, job.name,
                             job.error.empty() ? "ends" : "fails", duration_text(job.seconds)));
  }
}

void Observer::on_stage_start(JobReport& job, Unit unit, std::uint64_t items,
                              const StageScheduler& scheduler) {
  const std::string name = unit == Unit::partitions ? job.name + " reduce" : job.name;
  const StageWatch& stage =
      open_jobs_.at(*job.number)
          .stage.emplace(WatchedStage{name, *job.number, unit, items, &scheduler,
                                      cpu_threads_of(report_.roster)},
                         spend(Use::start_up), std::bind_front(&Observer::on_settled, this, name));
  if (++open_stages_ > 1 || !scheduler.view().devices.front().granted) {
    for (auto& [number, open] : open_jobs_) {
      if (open.stage) open.report->is_shared = open.is_stage_shared = true;
    }
  }
  if (level_ >= LogLevel::debug) {
    print_notice(fmt::format("{:.3f} s: job {} starts on {} {} under policy {}", stage.start(),
                             name, scheduler.view().total_items, name_of(unit), job.policy));
  }
}

void Observer::on_stage_end(const JobReport& job) { end_stage(open_jobs_.at(job.number.value())); }

void Observer::end_stage(OpenJob& job) {
  if (!job.stage) return;
  const WatchedStage& stage = job.stage->stage();
  const double end = now();
  StageBudget used = job.stage->finish(end);
  const bool is_shared = std::exchange(job.is_stage_shared, false);
  if (is_shared) {
    used =
        busy_part_of(used, std::max(stage.scheduler->view().usable_devices, used.measured_devices));
    shared_seconds_ += used.budget.total();
  }
  if (--open_stages_ == 0) {
    const double idle = end - std::exchange(spent_until_, end) - std::exchange(shared_seconds_, 0);
    if (is_shared) budget_[Use::waiting] += std::max(idle, 0.0);
  }
  job.used.budget += used.budget;
  for (std::size_t i = 0; i < work_seconds_.size(); ++i)
    job.used.work_seconds[i] += used.work_seconds[i];
  const bool is_map = stage.unit != Unit::partitions;
  if (is_map) {
    job.map_work_seconds += used.budget[Use::work];
    job.kept_items += job.stage->kept_items();
  }
  if (trace_) trace_->add_span(is_map ? "map" : "reduce", "stage", job.stage->start(), end);
  job.stage.reset();
}

void Observer::on_results(Rank from, const TasksDone& done) {
  clocks_.on_message(from, seconds_between({}, done.sent), now());
}

void Observer::on_task(const JobReport& job, Task task, const TaskResult& result, bool commits) {
  const Rank rank = report_.roster.devices[index_of(task.device)].rank;
  const double end = clocks_.to_master(rank, seconds_between({}, result.usage.ended));
  task.range.end -= result.completion.all_returned_items();
  const TaskWaits waits{result.usage.host_wait_seconds, result.usage.copy_seconds,
                        result.usage.idle_thread_seconds};
  stage_of(job).add({task, end, result.completion.seconds, waits, commits});
  if (level_ >= LogLevel::trace && !task.range.empty()) {
    print_notice(fmt::format("{:.3f} s: {} did {} in {}", end, report_.roster.place_of(task.device),
                             range_text(task.range, stage_of(job).stage().unit),
                             duration_text(result.completion.seconds)));
  }
}

void Observer::on_leaving(const JobReport& job, DeviceId device, const DeviceView& last_view) {
  stage_of(job).on_leaving(device, last_view, now());
}

void Observer::on_settled(const std::string& stage, DeviceId device, ItemRange items,
                          WorkSpan span) {
  Timeline& timeline = report_.timelines[index_of(device)];
  // Tasks that ran side by side are shown one after the other.
  if (!timeline.spans().empty() && timeline.spans().back().to_seconds > span.from_seconds) {
    span.from_seconds = timeline.spans().back().to_seconds;
    span.to_seconds = std::max(span.to_seconds, span.from_seconds);
    for (double* seconds : {&span.busy_seconds, &span.copy_seconds, &span.redone_seconds})
      *seconds = std::min(*seconds, span.to_seconds - span.from_seconds);
    span.host_wait_seconds =
        std::min(span.host_wait_seconds, span.to_seconds - span.from_seconds - span.busy_seconds);
  }
  timeline.add(span);
  if (trace_) trace_->add_task(stage, device, items, span);
}

StageStatus Observer::leading_status(double seconds) {
  const auto busy_devices = [](const auto& open) {
    const std::optional<StageWatch>& watch = open.second.stage;
    return watch ? watch->stage().scheduler->view().busy_devices + 1 : 0;
  };
  OpenJob& job = std::ranges::max_element(open_jobs_, {}, busy_devices)->second;
  StageStatus status = job.stage->status(seconds);
  if (job.pass > 1) status.name += fmt::format(", pass {}", job.pass);
  if (open_stages_ > 1) status.name += fmt::format(", one of {} jobs", open_stages_);
  return status;
}

void Observer::trace_events() {
  for (; events_traced_ < report_.events.size(); ++events_traced_)
    trace_->add_event(report_.events[events_traced_]);
}

TimePoint Observer::on_round() {
  const TimePoint present = Clock::now();
  if (trace_ && jobs_started_ > 0 && present >= next_flush_) {
    next_flush_ = seconds_after(present, flush_seconds);
    trace_events();
    trace_->flush();
  }
  if (open_stages_ == 0) return TimePoint::max();
  if (present >= display_.due())
    display_.show(leading_status(report_.seconds_at(present)), present);
  return display_.due();
}

void Observer::dump() {
  if (Clock::now() < next_dump_) return;
  next_dump_ = seconds_after(Clock::now(), dump_pause_seconds);
  bool is_any_running = false;
  for (auto& [number, job] : open_jobs_) {
    is_any_running |= job.range.has_value();
    if (job.stage) {
      for (const std::string& line : status_dump(job.stage->status(now()), report_.roster))
        print_notice(line);
    } else if (job.range) {
      print_notice(fmt::format("job {} has been moving side data or results for {}",
                               job.report->name, duration_text(now() - spent_until_)));
    } else {
      print_notice(fmt::format("job {} is {}", job.report->name,
                               job.is_suspended ? "suspended" : "waiting"));
    }
  }
  if (!is_any_running) {
    print_notice(fmt::format("no job is running: the driver is at work, after {}",
                             count_text(report_.job_count(), "job")));
  }
}

void Observer::finish() {
  for (auto& [number, job] : open_jobs_) end_stage(job);
  display_.on_job_end();
  if (budget_[Use::work] > 0) report_.summary = summarise(report_, budget_, work_seconds_);
  if (!trace_) return;
  trace_events();
  if (const std::optional<std::string> failure = trace_->close()) report_.notify(*failure);
  trace_.reset();
}

}  // namespace yoke::detail
