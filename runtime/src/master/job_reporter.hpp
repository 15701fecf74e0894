#pragma once

#include <optional>
#include <string>

#include "master/job_output.hpp"

namespace yoke::detail {

/// Hears what becomes of one job, keeps its entry in the report, and tells the Observer.
class JobReporter {
 public:
  JobReporter(const JobContext& context, const SubmittedJob& job, std::string policy,
              std::uint64_t resumed_items);

  /// For the counts of the job's transfers.
  JobReport& report() { return report_; }
  /// Since the first attempt began.
  double seconds() const { return context_.run.now() - start_seconds_; }
  Unit unit_of(std::size_t stage) const { return stage == 0 ? report_.unit : Unit::partitions; }

  void on_attempt();
  void on_attempt_ended(bool is_suspended) const;
  void on_stage(std::size_t stage, std::uint64_t items, const StageScheduler& scheduler);
  void on(Rank from, const TasksDone& done);
  /// `task` is the one that `result` completes, unless the stage no longer waits for it.
  void on_task(std::size_t stage, const std::optional<Task>& task, const TaskResult& result,
               bool commits);
  void on_device_left(DeviceId device, std::string cause,
                      const std::optional<DeviceView>& last_view = {});
  void on(const StageClosed& command);
  void on(const DropCommits& command);
  void on(const DropStages& command);
  /// Lists the job in the run's report.
  void on_end(const JobOutcome& outcome, const Tallies& tallies);
  /// In place of on_end(), for a job that is to leave no trace.
  void withdraw() const { context_.run.observer.on_job_end(report_); }

 private:
  void note(DeviceId device, const GpuFallback& fallback);

  const JobContext& context_;
  const JobDefinition& job_;
  JobReport report_;
  /// Of the job's arrival, until its first attempt.
  double start_seconds_ = context_.run.now();
};

}  // namespace yoke::detail
