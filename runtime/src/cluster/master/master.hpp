#pragma once

#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "cluster/master/job_run.hpp"
#include "cluster/master/saver.hpp"

namespace yoke::detail {

/// Runs the driver's jobs, one at a time in the order submitted, and ahead of them those that make
/// lost results again. Runs on rank 0's loop.
class Master {
 public:
  /// Ends the run under the driver's feet, with a message. It does not return.
  using EndRun = std::function<void(int exit_code, const std::string&)>;

  /// `state.report` holds the roster, and is kept current. `journal` is null without checkpoints.
  Master(MasterState state, std::shared_ptr<Journal> journal, EndRun end_run);
  Master(const Master&) = delete;
  Master& operator=(const Master&) = delete;
  ~Master() { results_.close(); }

  void submit(SubmittedJob job);

  void on(Received& received);
  /// Does what is due, and returns when more will be.
  TimePoint on_round();
  /// Goes on without `rank`. `reason` continues a sentence about it.
  void on_loss(Rank rank, const std::string& reason);

  /// Fails the job that is running, and starts no more.
  void abandon_jobs(const std::string& reason);

  /// For the end of a run that succeeded: saves profiles, removes the checkpoint, and points out
  /// config that went unused.
  void finish();

 private:
  void on(Rank from, const Unreachable& report);
  void on(StopRequest request);
  JobRun* running();
  bool is_rebuilding();
  void start_next();
  void conclude_job();
  void conclude_rebuild();
  JobResult result_of(JobRun& run);

  MasterState state_;
  EndRun end_run_;
  std::deque<NodeGroup> groups_;
  Results results_{state_};
  Saver saver_;
  /// Only the first may be running.
  std::list<JobRun> jobs_;
  /// While a result that was made again is compared with what the driver had read.
  bool is_checking_ = false;
  /// Inside start_next(), and once the run has ended.
  bool is_starting_ = false;
  std::set<Rank> complainers_;
};

}  // namespace yoke::detail
