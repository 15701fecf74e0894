#pragma once

#include <functional>
#include <optional>

#include "master/attempt.hpp"
#include "master/fault_messages.hpp"
#include "master/job_reporter.hpp"
#include "master/job_sample.hpp"

namespace yoke::detail {

/// One job in the master. It passes messages to the job's controller as events, and carries out
/// the commands that come back. All decisions are the controller's.
class JobRun {
 public:
  using State = JobController::State;

  JobRun(const JobContext& context, SubmittedJob job);
  JobRun(const JobRun&) = delete;
  JobRun& operator=(const JobRun&) = delete;

  SubmittedJob& job() { return job_; }
  const JobController& controller() const { return controller_; }
  State state() const { return controller_.state(); }
  const JobProgress& progress() const { return output_.progress(); }
  /// Once the job has ended.
  JobOutcome& outcome() { return outcome_.value(); }

  bool is_in(StageId stage) const {
    return controller_.scheduler() != nullptr && attempt_.value().stage_id() == stage;
  }
  /// Whether the job has started, or a checkpoint has done some of it.
  bool has_progress() const { return controller_.attempts() > 0 || is_resumed_; }
  /// A checkpoint has finished the job, so it ends as it starts.
  bool is_passed_over() const { return job_.entry && job_.entry->finished; }
  bool is_sampled() const { return sample_.has_value(); }
  /// Whether `debug.job` names the job.
  bool is_debugged() const {
    return job_.map_number > 0 && job_.map_number == context_.run.settings.debug.job;
  }

  /// Gives the controller an event, with the time, and does all that follows from it. What either
  /// throws, as a user's policy may, fails only this job.
  void tell(const std::function<void(JobController&, double now)>& event);

  /// Begins an attempt. The results that the job reads must be in place, or lost for good. Only a
  /// job that `is_alone` may depend on NCCL.
  void start(bool is_alone);
  void on(Rank from, const TasksDone& done);
  void on(const TaskFailed& failed);
  void on(const DeviceLate& late);
  /// Ends any attempt, and its transfers, and leaves the job waiting.
  void interrupt();
  /// After interrupt(), and once lost results have been marked.
  void on_loss(SiteId site);
  /// For a job that is waiting, and is to be dropped with no trace in the report.
  void withdraw() const;
  void fail(Failure failure);
  // As in JobController. Neither leads to a command.
  void set_suspended(bool is_suspended) { controller_.set_suspended(is_suspended); }
  bool update_winding_up(bool is_in_the_way) {
    return controller_.update_winding_up(is_in_the_way);
  }

 private:
  JobSpec controller_spec() const;
  void guard(const std::function<void()>& work);
  void stop(JobOutcome outcome);
  void record(const TaskResult& result, double now);
  void prepare_first_stage(const PrepareStage& command);
  void pass_over();

  void carry_out(const PrepareStage& command);
  void carry_out(const StageOpened& command);
  void carry_out(const Decisions& command);
  void carry_out(const StageClosed& command);
  void carry_out(CollectFromDevices command);
  void carry_out(const DropCommits& command);
  void carry_out(const DropStages& command);
  void carry_out(AttemptEnded command);
  void carry_out(const DeviceLeft& command);
  void carry_out(const ItemSetAside& command);
  void carry_out(const ItemBlamed& command);
  void carry_out(const JobEnded& command);

  const JobContext& context_;
  SubmittedJob job_;
  const JobSettings settings_;
  JobOutput output_;
  JobReporter reporter_;
  FaultMessages messages_;
  std::optional<JobSample> sample_;
  /// Set from the first stage's preparation until the next start() or interrupt().
  std::optional<Attempt> attempt_;
  JobController controller_;
  std::optional<JobOutcome> outcome_;
  bool is_resumed_;
  bool has_gpus_to_itself_ = false;
  /// Inside tell(), which a transfer that ends at once enters again.
  bool is_carrying_out_ = false;
};

}  // namespace yoke::detail
