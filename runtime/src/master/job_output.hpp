#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <yoke/scheduler/job/job_controller.hpp>

#include "master/job_context.hpp"
#include "master/shuffle_planner.hpp"
#include "master/transfers/job_transfers.hpp"

namespace yoke::detail {

/// How a job has ended.
struct JobOutcome {
  /// A job that reduces to a value or a dense result has these rows on rank 0.
  using Cells = SourcePtr;
  using Place = std::shared_ptr<const ResultPlace>;
  /// A checkpoint has finished the job, and has its rows if they are still needed.
  struct Resumed {};

  std::variant<Failure, Cells, Place, Resumed> result;
  Tallies tallies{};

  const Failure* failure() const { return std::get_if<Failure>(&result); }
};

/// Keeps the output of the commits that a JobController counts, and makes the job's result of it.
class JobOutput {
 public:
  /// The items of a stage after the first.
  struct Partitions {
    RunLayout runs;
    std::vector<Holding> holdings;
  };
  /// `resumed` is what a checkpoint has of the job, if anything.
  JobOutput(const JobContext& context, const JobDefinition& job, JobProgress resumed);

  const JobProgress& progress() const { return progress_; }
  /// Before the job starts: `resumed`, for its controller.
  std::vector<StageCommits> resumed_commits() const;
  /// Of all that has committed, in a search too.
  Tallies tallies() const;

  /// Fills in where the stage's output is to go.
  void begin_stage(std::size_t stage, StagePlan& plan, const SourceShape& input);
  /// Cuts the runs of the stage before `stage`. Unset if that stage made none.
  std::optional<Partitions> partition_for(std::size_t stage);

  /// Where the segment lies that `result` seals.
  OutputPlace place_of(const TaskResult& result) const;
  void keep(const JobController::Committed& committed, const TaskResult& result);
  /// While a stage that makes runs goes on: lets ranks fetch their keys of those kept so far.
  void announce_runs(StageId stage);
  /// For an item that makes devices fail. `cause` continues a sentence about it.
  void set_aside(std::uint64_t position, std::string cause);
  /// Fetches the cells that GPUs have kept. `done` is told whether they all arrived.
  void collect(JobTransfers& transfers, const std::function<void(bool)>& done);
  void drop(const DropCommits& command);
  void drop(const DropStages& command);

  /// For a job that is complete. Throws Error if a sum overflows.
  JobOutcome finish();

 private:
  /// The commits whose cells GPUs keep for NCCL. They are in no checkpoint.
  struct Uncollected {
    std::vector<JobTransfers::KeptCells> kept;
    std::vector<ItemRange> ranges;
    Tallies tallies;
    /// Those that have reached the master.
    Buffer cells;
  };

  /// Set if that segment lies in the memory of its GPU, wholly or in part.
  std::optional<SiteId> gpu_of(const TaskResult& result) const;
  void settle(const std::vector<ItemRange>& ranges, const Tallies& tallies);
  JobOutcome::Place stored_rows();
  SourcePtr finished_cells();

  const JobContext& context_;
  const JobDefinition& job_;
  const JobType& type_;
  JobProgress progress_;
  /// Of the segments that a search has committed and not kept.
  Tallies searched_;
  std::size_t stage_ = 0;
  /// Of the last stage to begin, if it makes runs.
  std::optional<ShufflePlanner> shuffle_;
  Uncollected uncollected_;
};

}  // namespace yoke::detail
