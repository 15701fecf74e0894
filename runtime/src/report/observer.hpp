#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/nvtx.hpp"
#include "report/progress_display.hpp"
#include "report/rank_clocks.hpp"
#include "report/report.hpp"
#include "report/stage_watch.hpp"
#include "report/trace_file.hpp"

namespace yoke::detail {

/// Hears what the master does, and makes of it the progress display, the log, the trace, and the
/// report's timeline and summary. No decision rests on it. Runs on rank 0's loop.
class Observer {
 public:
  /// `log.progress` is resolved. Throws InputError if the trace cannot be written.
  Observer(const LogSettings& log, RunReport& report);

  /// For each attempt; `job` lives until on_job_end(). `expected_seconds` is what such a job took
  /// last time, or 0.
  void on_job_start(JobReport& job, double expected_seconds);
  /// An attempt has ended early.
  void on_job_pause(const JobReport& job, bool is_suspended);
  /// Once, whether it has started or not.
  void on_job_end(const JobReport& job);

  /// `scheduler` lives until on_stage_end(), and its clock starts with the first job.
  void on_stage_start(JobReport& job, Unit unit, std::uint64_t items,
                      const StageScheduler& scheduler);
  void on_stage_end(const JobReport& job);

  /// Before the results in it.
  void on_results(Rank from, const TasksDone& done);
  /// `task` is the one that `result` completes.
  void on_task(const JobReport& job, Task task, const TaskResult& result, bool commits);
  /// `last_view` is the device as the scheduler saw it until then.
  void on_leaving(const JobReport& job, DeviceId device, const DeviceView& last_view);

  /// Does what is due, and returns when more will be.
  TimePoint on_round();
  /// Prints who is doing what.
  void dump();
  /// Completes the report, and closes the trace.
  void finish();

 private:
  struct OpenJob {
    JobReport* report = nullptr;
    /// Set while it runs.
    std::optional<NvtxRange> range;
    bool is_suspended = false;
    std::optional<StageWatch> stage;
    bool is_stage_shared = false;
    StageBudget used;
    /// Of its first stages, over all attempts.
    double map_work_seconds = 0;
    std::uint64_t kept_items = 0;
    /// Counts the jobs of its name from 1.
    std::uint64_t pass = 0;
  };

  double now() const { return report_.seconds_at(Clock::now()); }
  /// Unless a stage is open, puts the time since the last call down to `use`. Returns the present.
  double spend(Use use);
  void end_stage(OpenJob& job);
  StageWatch& stage_of(const JobReport& job) { return *open_jobs_.at(job.number.value()).stage; }
  /// Of the stage that has the most devices.
  StageStatus leading_status(double seconds);
  void on_settled(const std::string& stage, DeviceId device, ItemRange items, WorkSpan span);
  void trace_events();

  LogLevel level_;
  RunReport& report_;
  ProgressDisplay display_;
  std::optional<TraceFile> trace_;
  RankClocks clocks_;

  TimeBudget budget_;
  std::vector<double> work_seconds_;
  double spent_until_ = 0;
  std::uint64_t jobs_started_ = 0;
  std::map<std::string, std::uint64_t> passes_;
  /// A job may wait while others make its input again.
  std::map<JobNumber, OpenJob> open_jobs_;
  std::size_t open_stages_ = 0;
  /// What shared stages have accounted for, of the time since `spent_until_`.
  double shared_seconds_ = 0;
  std::size_t events_traced_ = 0;
  TimePoint next_flush_;
  TimePoint next_dump_;
};

}  // namespace yoke::detail
