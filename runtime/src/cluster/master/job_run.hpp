#pragma once

#include <concepts>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cluster/master/cached_source.hpp"
#include "cluster/master/job_transfers.hpp"
#include "cluster/master/shuffle_run.hpp"
#include "cluster/master/submitted_job.hpp"
#include "cluster/store/stored_sources.hpp"

namespace yoke::detail {

/// Takes one job through its stages, and adds it to the report when it ends.
class JobRun {
 public:
  JobRun(MasterState& master, std::deque<NodeGroup>& groups, SubmittedJob job);

  void on(Rank from, const TasksDone& done);
  void on(const TaskFailed& failed);
  void fail(const Failure& failure) { end({.failure = failure}); }

  /// When on_timer() is due.
  TimePoint timer() const;
  void on_timer();

  bool ended() const { return ended_; }

 private:
  struct StoredSegment {
    PartPlace place;
    std::uint64_t positions = 0;
  };

  void prepare_map(bool uses_nccl);
  void note_retired_devices();
  void start_stage(StageStart start, const SourceShape& input, std::vector<Holding> holdings);
  void record(const TaskResult& result);
  StageSpec stage_spec(const StagePlan& plan, const SourceShape& input,
                       std::vector<Holding> holdings) const;
  void schedule(std::invocable auto event);
  std::map<Rank, Assignments> take_assignments();
  void advance();
  void end_stage();
  void collect_held_results();
  void finish_stage();
  void start_second_stage();
  SourcePtr stored_rows();
  SourcePtr finished_cells() const;
  void end(JobResult result);
  double now() const { return seconds_between(start_, Clock::now()); }

  MasterState& master_;
  std::deque<NodeGroup>& groups_;
  /// For a second try at the map stage, which does without NCCL.
  std::deque<NodeGroup> no_groups_;
  SubmittedJob job_;
  const JobType& type_;
  JobSettings settings_;
  TimePoint start_ = Clock::now();
  JobReport report_;
  bool ended_ = false;

  std::optional<CachedPass> cached_pass_;
  /// Those of a first try last as long as the job, since a second starts inside their calls.
  std::deque<JobTransfers> transfers_;

  StageId stage_{};
  bool in_first_stage_ = true;
  OutputKind output_kind_{};
  std::optional<StageScheduler> scheduler_;
  /// Why the last device to leave the stage did so.
  std::string last_loss_;
  Lease output_;
  std::optional<ShuffleRun> shuffle_;
  Tallies tallies_;
  Buffer cells_;
  std::set<DeviceId> cell_holders_;
  /// By their first input item.
  std::map<std::uint64_t, StoredSegment> stored_;
};

}  // namespace yoke::detail
