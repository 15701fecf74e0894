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
#include "cluster/store/stored_sources.hpp"

namespace yoke::detail {

/// A job on its way from the driver to the master.
struct SubmittedJob {
  std::string name;
  /// The master numbers it and gives it an output.
  StagePlan map_plan;
  SideBatches sides;
  SourceShape input_shape;
  /// May be null.
  std::shared_ptr<const CostHints> hints;
  /// Null unless devices are to keep the input.
  std::shared_ptr<CachedDataset> cached;
  /// The input, and the leases of those of its sources that rank 0 serves.
  std::vector<std::shared_ptr<const void>> keep_alive;
  std::promise<std::variant<SourcePtr, Failure>> result;
};

/// Takes one job through its stages, and adds it to the report when it ends.
class JobRun {
 public:
  JobRun(MasterState& master, std::deque<NodeGroup>& groups, SubmittedJob job);

  void on(Rank from, const TasksDone& done);
  void on(const TaskFailed& failed);
  void fail(const Failure& failure);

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
  void start_stage(StageStart start, const SourceShape& input);
  void record(const TaskResult& result);
  StageSpec stage_spec(const StagePlan& plan, const SourceShape& input) const;
  void schedule(std::invocable auto event);
  std::map<Rank, Assignments> take_assignments();
  void advance();
  void end_stage();
  void collect_held_cells();
  void finish_stage();
  void start_reduce();
  SourcePtr stored_rows();
  SourcePtr finished_cells() const;
  void end(const std::string& error);
  double now() const { return seconds_between(start_, Clock::now()); }

  MasterState& master_;
  std::deque<NodeGroup>& groups_;
  /// For a second try at the map stage, which does without NCCL.
  std::deque<NodeGroup> no_groups_;
  SubmittedJob job_;
  const JobType& type_;
  BalanceSettings balance_;
  TimePoint start_ = Clock::now();
  JobReport report_;
  bool ended_ = false;

  std::optional<CachedPass> cached_pass_;
  /// Those of a first try last as long as the job, since a second starts inside their calls.
  std::deque<JobTransfers> transfers_;

  StageId stage_{};
  StageKind kind_{};
  std::optional<StageScheduler> scheduler_;
  /// Why the last device to leave the stage did so.
  std::string last_loss_;
  Lease output_;
  /// The map stage's output, while the reduce stage reads it.
  Lease shuffled_;
  Buffer cells_;
  std::set<DeviceId> cell_holders_;
  /// By their first input item.
  std::map<std::uint64_t, StoredSegment> stored_;
};

}  // namespace yoke::detail
