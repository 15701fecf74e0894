#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "cluster/master/job_run.hpp"

namespace yoke::detail {

/// Runs the driver's jobs, one at a time in the order submitted. Runs on rank 0's loop.
class Master {
 public:
  /// `report` holds the roster, and is kept current.
  Master(const Settings& settings, Messenger& messenger, std::shared_ptr<Parts> parts,
         Leases& leases, RunReport& report);

  void submit(SubmittedJob job);

  void on(Received& received);
  /// Does what is due, and returns when more will be.
  TimePoint on_round();

  /// Fails the job that is running, and drops those that wait.
  void abandon_jobs(const std::string& reason);

  /// For the end of a run that succeeded: saves profiles, and points out config that went unused.
  void finish();

 private:
  void start_next();

  MasterState state_;
  std::deque<NodeGroup> groups_;
  std::deque<SubmittedJob> waiting_;
  std::optional<JobRun> running_;
  std::optional<TimePoint> first_job_start_;
};

}  // namespace yoke::detail
