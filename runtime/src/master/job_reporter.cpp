#include "master/job_reporter.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "report/job_list.hpp"

namespace yoke::detail {

JobReporter::JobReporter(const JobContext& context, const SubmittedJob& job, std::string policy,
                         std::uint64_t resumed_items)
    : context_(context), job_(job) {
  report_.name = job.plan.name;
  report_.policy = std::move(policy);
  report_.items = job.input_shape.positions;
  report_.unit = job.input_shape.counts_bytes ? Unit::bytes : Unit::items;
  report_.resumed_items = resumed_items;
  report_.is_rebuild = job.rebuilds != nullptr;
  report_.cached = job.cached != nullptr;
  report_.is_blocking = job.plan.needs.blocking;
  report_.has_cost_hint = job.hints != nullptr;
  report_.devices.resize(context.devices.size());
}

void JobReporter::on_attempt() {
  if (!report_.number) {
    report_.queued_seconds = seconds();
    start_seconds_ += report_.queued_seconds;
    if (!context_.stages.is_any_open()) context_.run.messenger.take_traffic();
  }
  context_.run.observer.on_job_start(report_,
                                     context_.history.seconds_of(report_.name).value_or(0));
}

void JobReporter::on_attempt_ended(bool is_suspended) const {
  context_.run.observer.on_job_pause(report_, is_suspended);
}

void JobReporter::on_stage(std::size_t stage, std::uint64_t items,
                           const StageScheduler& scheduler) {
  if (stage > 0) report_.partitions = items;
  context_.run.observer.on_stage_start(report_, unit_of(stage), items, scheduler);
}

void JobReporter::on(Rank from, const TasksDone& done) {
  report_.spilled_bytes += done.spilled_bytes;
  report_.early_bytes += done.early_bytes;
  report_.prepared += done.prepared;
  context_.run.observer.on_results(from, done);
}

void JobReporter::on_task(std::size_t stage, const std::optional<Task>& task,
                          const TaskResult& result, bool commits) {
  DeviceReport& device = report_.devices[index_of(result.completion.device)];
  const TaskUsage& usage = result.usage;
  // A later stage knows only what the whole device holds.
  if (stage == 0 || !job_.plan.memory_bytes)
    device.peak_memory_bytes = std::max(device.peak_memory_bytes, usage.peak_memory_bytes);
  device.feeding.add(result.completion.seconds, usage);
  device.copied += usage.copied;
  device.cache += usage.cache;
  device.operators += usage.operators;
  if (commits) device.kept_bytes += result.resident.bytes;
  for (const GpuFallback& fallback : usage.fallbacks) note(result.completion.device, fallback);
  if (stage == 0) {
    device.streams.insert(device.streams.end(), usage.stream_changes.begin(),
                          usage.stream_changes.end());
  }
  if (task) context_.run.observer.on_task(report_, *task, result, commits);
}

void JobReporter::note(DeviceId device, const GpuFallback& fallback) {
  const std::string cause =
      fmt::format("{} ({})", fallback.cause, context_.devices.place_of(device));
  if (std::ranges::count(report_.gpu_fallbacks, cause) == 0) report_.gpu_fallbacks.push_back(cause);
  const std::string notice = "the host takes over from a GPU: " + cause;
  if (fallback.is_fault && !context_.run.report.has_notice(notice))
    context_.devices.notify_fault(device, notice);
}

void JobReporter::on_device_left(DeviceId device, std::string cause,
                                 const std::optional<DeviceView>& last_view) {
  report_.devices[index_of(device)].sat_out = std::move(cause);
  if (last_view) context_.run.observer.on_leaving(report_, device, *last_view);
}

void JobReporter::on(const StageClosed& command) {
  context_.run.observer.on_stage_end(report_);
  for (std::uint32_t i = 0; i < report_.devices.size(); ++i) {
    const DeviceTotals totals = command.scheduler->totals(DeviceId{i});
    DeviceReport& device = report_.devices[i];
    device.task_seconds += totals.busy_seconds;
    if (command.stage == 0) {
      add_attempt(device.map, totals);
    } else {
      device.reduced_partitions += totals.committed_items;
    }
  }
}

void JobReporter::on(const DropCommits& command) {
  for (const Commit& commit : command.commits) {
    DeviceReport& device = report_.devices[index_of(commit.device)];
    std::uint64_t& count =
        command.stage == 0 ? device.map.committed_items : device.reduced_partitions;
    for (const ItemRange range : commit.ranges) count -= range.size();
  }
}

void JobReporter::on(const DropStages& command) {
  if (command.first_stage == 0) report_.resumed_items = 0;
  for (DeviceReport& device : report_.devices) {
    if (command.first_stage == 0) device.map.committed_items = 0;
    device.reduced_partitions = 0;
  }
}

void JobReporter::on_end(const JobOutcome& outcome, const Tallies& tallies) {
  if (const Failure* failure = outcome.failure())
    report_.error = failure_text(report_.name, failure->message);
  report_.seconds = seconds();
  report_.counters = tallies.counters;
  report_.failed_items = tallies.set_aside.size();
  if (report_.number) {
    report_.traffic = context_.run.messenger.take_traffic();
  } else {
    report_.from_seconds = start_seconds_;
  }
  context_.run.observer.on_job_end(report_);
  list_job(std::move(report_), context_.run.report);
}

}  // namespace yoke::detail
