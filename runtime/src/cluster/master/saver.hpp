#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cluster/master/job_run.hpp"
#include "cluster/master/results.hpp"

namespace yoke::detail {

/// Decides when the live results are copied to rank 0's disk: as a checkpoint, or in a run without
/// those, to cut long chains of recipes. Runs on the master's loop.
class Saver {
 public:
  /// Is told what became of the checkpoint, in a sentence.
  using Then = std::function<void(const std::string&)>;

  /// `journal` is null without checkpoints.
  Saver(MasterState& master, Results& results, std::shared_ptr<Journal> journal);

  void on_start(const SubmittedJob& job);
  void on_end(const SubmittedJob& job, const JobResult& result);
  /// Does what is due, and returns when more will be. `running` may be null.
  TimePoint on_round(JobRun* running, bool is_rebuilding);

  /// For a run that is to stop.
  void save_soon(Then then);
  /// Starts no more.
  void close() { closed_ = true; }
  void remove_checkpoint() const;

 private:
  void save(JobRun* running, bool is_rebuilding);
  void on_saved(const std::optional<Failure>& failure);
  void wait(TimePoint from, double share_of_interval);

  MasterState& master_;
  Results& results_;
  std::shared_ptr<Journal> journal_;
  TimePoint due_ = TimePoint::max();
  /// Whether devices have been told to commit for the next save.
  bool sealed_ = false;
  bool busy_ = false;
  bool closed_ = false;
  /// Until then, what a resumed driver still needs is unknown.
  bool has_caught_up_ = false;
  /// The driver may be dropping its datasets on its way out, and a resumed one would need them.
  bool last_job_failed_ = false;
  std::uint64_t unsaved_cell_bytes_ = 0;
  Then on_stop_;
  TimePoint stop_deadline_ = TimePoint::max();
};

}  // namespace yoke::detail
