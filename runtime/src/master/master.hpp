#pragma once

#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "master/job_run.hpp"
#include "master/saver.hpp"

namespace yoke::detail {

/// Runs the driver's jobs side by side, and ahead of them, one at a time, those that make lost
/// results again. Runs on rank 0's loop.
class Master {
 public:
  /// Ends the run under the driver's feet, with a message. It does not return.
  using EndRun = std::function<void(int exit_code, const std::string&)>;

  /// `run.report` is kept current. `journal` is null without checkpoints.
  Master(MasterServices run, std::shared_ptr<Journal> journal, EndRun end_run);
  Master(const Master&) = delete;
  Master& operator=(const Master&) = delete;
  ~Master() { results_.close(); }

  void on(SubmittedJob job);
  void on(JobCommand command);

  void on(Received& received);
  /// Does what is due, and returns when more will be.
  TimePoint on_round();
  /// Goes on without `rank`. `reason` continues a sentence about it.
  void on_loss(Rank rank, const std::string& reason);

  /// Fails the jobs that have started, and starts no more.
  void abandon_jobs(const std::string& reason);

  /// For the end of a run that succeeded: saves profiles, removes the checkpoint, and points out
  /// config that went unused.
  void finish();

 private:
  using Jobs = std::list<JobRun>;

  void on(Rank from, const Unreachable& report);
  void on(StopRequest request);
  void on(Rank from, const BlocksLost& lost);
  /// For a device that has been retired.
  void give_up_blocks_of(DeviceId device);
  /// Drops all that lay at `site`, and queues the jobs that make it again.
  void recover_from_loss_of(SiteId site);
  decltype(JobContext::post) poster();
  JobRun* in_stage(StageId stage);
  bool is_rebuilding();
  /// On the schedulers' clock.
  double next_timer() const;
  void conclude(Jobs::iterator run);
  void conclude_job(Jobs::iterator place);
  void end_after_sample(JobRun& run);
  void conclude_rebuild(Jobs::iterator run);
  JobResult result_of(JobRun& run);

  // In master_sharing.cpp. Those that return a bool say whether they did anything.
  /// Does all that follows from an event.
  void settle();
  bool sweep();
  bool spread_retirements();
  void admit();
  void admit(Jobs& from, Jobs::iterator run);
  void enqueue(Jobs& from, Jobs::iterator run);
  void set_aside(Jobs::iterator run);
  bool hand_over();
  bool start_one();
  std::pair<Jobs*, Jobs::iterator> find(ClaimId id);
  std::optional<double> answer_to(const JobCommand& command);

  const MasterServices run_;
  EndRun end_run_;
  DevicePool devices_{run_.report, run_.settings.share_policy};
  StageChannel stages_{run_.messenger, devices_};
  std::deque<NodeGroup> groups_ = NodeGroup::of_cluster(run_.settings.nccl, devices_, stages_);
  JobHistory history_{run_.settings, run_.report.roster};
  Results results_{run_};
  const JobContext context_{run_, devices_, stages_, groups_, history_, results_, poster()};
  /// Those that the ShareScheduler knows, behind any rebuilds.
  Jobs jobs_;
  /// Those that wait for a place among them, by priority.
  Jobs backlog_;
  Jobs suspended_;
  Saver saver_;
  std::vector<JobCommand> unanswered_;
  /// While a result that was made again is compared with what the driver had read.
  bool is_checking_ = false;
  /// Inside settle(), and once the run has ended.
  bool is_settling_ = false;
  std::set<Rank> complainers_;
};

}  // namespace yoke::detail
