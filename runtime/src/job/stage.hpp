#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include <yoke/api/needs.hpp>
#include <yoke/detail/data/source_core.hpp>
#include <yoke/detail/job/job_type.hpp>

#include "base/clock.hpp"
#include "base/ids.hpp"
#include "data/batch_shape.hpp"

namespace yoke::detail {

enum class StageKind : std::uint8_t {
  /// Calls the job's `map` on the input.
  map,
  /// Merges what a keyed map left. Its items are the partitions of the keys.
  reduce,
};

/// A job's side data, a batch for each.
using SideBatches = std::shared_ptr<const std::vector<HostBatch>>;

/// What every rank is told when a stage starts.
struct StagePlan {
  StageId id{};
  JobId job{};
  StageKind kind{};
  /// Where ranks keep the segments that do not travel to the master.
  DatasetId output{};
  std::string job_key;
  std::string job_bytes;
  DenseShape shape;
  /// A power of two.
  std::uint32_t partitions = 1;
  SourceSpec input;
  /// Under which devices keep the input, if they are to.
  DatasetId cache{};
  std::vector<BatchShape> sides;
  Needs needs;
  /// faults.task_timeout_seconds, as the config has it for this job.
  double task_timeout_seconds = 0;
  /// The same as in the last job of this type if its bytes and side data are.
  std::uint64_t setup_version = 0;

  bool is_cached() const { return cache != DatasetId{}; }
  std::uint64_t side_bytes() const;

  void fields(auto& archive) {
    archive(id, job, kind, output, job_key, job_bytes, shape, partitions, input, cache, sides,
            needs, task_timeout_seconds, setup_version);
  }
};

/// What a stage's segments hold.
enum class OutputKind : std::uint8_t { cells, keys, rows };

OutputKind output_kind(JobForm form, StageKind kind);

/// An estimate of what it costs to seal a segment and merge it with the others. `keys` counts
/// those in the segment's hash tables.
double seal_seconds(const JobType& type, const StagePlan& plan, std::uint64_t keys);

/// A stage as one rank's devices see it. They co-own it, since a late one may outlive the stage.
class Stage {
 public:
  Stage(StagePlan stage_plan, SourcePtr stage_input, SideBatches side_batches, TimePoint run_start);

  const StagePlan plan;
  const JobType& type;
  const SourcePtr input;
  /// Null on a rank whose GPUs got them over NCCL, and which has no other device.
  const SideBatches sides;
  /// When this rank heard of the run's first job.
  const TimePoint first_job_start;
  /// Devices drop what they still have of a stage that has ended.
  std::atomic<bool> ended = false;

  OutputKind output() const { return output_kind(type.form, plan.kind); }
  const RowsView* host_sides() const { return side_rows_.data(); }
  std::uint64_t cell_bytes() const;

  /// Throws DeviceUnfit unless the side data, the cells and the job's reserve fit. Returns the
  /// bytes
  /// left.
  std::uint64_t require_memory(std::uint64_t device_bytes) const;

  /// Throws Error if `fault` is one.
  void check(const MapFault& fault) const;

 private:
  std::vector<std::vector<ColumnView>> side_columns_;
  std::vector<RowsView> side_rows_;
};

}  // namespace yoke::detail
