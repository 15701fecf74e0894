#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/api/needs.hpp>
#include <yoke/detail/data/source_core.hpp>
#include <yoke/scheduler/job/fault.hpp>

#include "base/ids.hpp"
#include "base/job_code.hpp"
#include "config/prepare_place.hpp"
#include "data/batch_shape.hpp"
#include "job/steps.hpp"

namespace yoke::detail {

/// A job's side data, a batch for each.
using SideBatches = std::shared_ptr<const std::vector<HostBatch>>;

/// Side data that each rank fetches for itself from those that hold it.
struct GatheredSide {
  /// Among the job's side data, where an empty batch stands in for it.
  std::uint32_t index = 0;
  SourceSpec source;

  void fields(auto& archive) { archive(index, source); }
};

/// The user's job, as devices need to know it.
struct JobPlan {
  /// For find_job().
  std::string key;
  std::string name;
  /// Those of the job's struct.
  std::string bytes;
  std::vector<BatchShape> sides;
  std::vector<GatheredSide> gathered_sides;
  Needs needs;
  /// The job's share of each device's memory, if it has one.
  std::optional<std::uint64_t> memory_bytes;
  /// The driver went on after submitting it, and so may submit more.
  bool expects_others = false;

  std::uint64_t side_bytes() const;

  void fields(auto& archive) {
    archive(key, name, bytes, sides, gathered_sides, needs, memory_bytes, expects_others);
  }
};

struct InputPlan {
  SourceSpec source{};
  /// Under which devices keep the input, if they are to.
  DatasetId cache{};
  PreparePlace prepare_place{};
  /// Under which ranks keep the table of a broadcast join, if they are to.
  DatasetId join_table{};

  void fields(auto& archive) { archive(source, cache, prepare_place, join_table); }
};

struct OutputPlan {
  /// Where ranks keep the segments that do not travel to the master.
  DatasetId dataset{};
  /// For a stage that makes runs: how large they should be, and the most bytes between two samples.
  std::uint64_t run_bytes = 0;
  std::uint64_t sample_bytes = 0;
  /// For a stage that makes cells: the GPUs whose cells NCCL is to reduce, and which so keep them.
  std::vector<DeviceId> reducing_gpus{};

  bool is_reduced_on(DeviceId device) const {
    return std::ranges::count(reducing_gpus, device) > 0;
  }
  void fields(auto& archive) { archive(dataset, run_bytes, sample_bytes, reducing_gpus); }
};

struct FaultPlan : ItemRules {
  /// By both the job and balance.backups.
  bool allows_backups = true;
  /// faults.task_timeout_seconds, as the config has it for this job.
  double task_timeout_seconds = 0;
  /// Names the job in the message of a crash.
  JobLabel label{};
};

/// What every rank is told when a stage starts.
struct StagePlan {
  StageId id{};
  AttemptId attempt{};
  Step step{};
  JobPlan job{};
  InputPlan input{};
  OutputPlan output{};
  FaultPlan faults{};

  bool maps() const { return std::holds_alternative<MapItems>(step); }
  DenseShape shape() const { return shape_of(step); }
  bool is_cached() const { return input.cache != DatasetId{}; }
  /// Whether screening may run the job's code more than once for an item.
  bool repeats_to_screen() const { return faults.screens_items && job.needs.backups; }
  /// Faults of items from here on are ignored.
  std::uint64_t faults_end() const {
    return faults.search_end.value_or(std::numeric_limits<std::uint64_t>::max());
  }

  void fields(auto& archive) { archive(id, attempt, step, job, input, output, faults); }
};

/// What a stage's segments hold. Keys are hash tables, which become runs when they are emptied.
enum class OutputKind : std::uint8_t { cells, keys, runs, rows };

OutputKind output_kind(const JobType& type, const Step& step);

/// An estimate of what it costs to seal a segment and merge it with the others. `keys` counts
/// those in the segment's hash tables.
double seal_seconds(const JobType& type, const Step& step, std::uint64_t keys);

}  // namespace yoke::detail
