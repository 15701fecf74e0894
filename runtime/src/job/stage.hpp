#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "job/stage_plan.hpp"
#include "store/block_store.hpp"

namespace yoke::detail {

class HostStep;
class JoinTable;

/// The hash table over a broadcast join's side data. The first thread that needs it builds it, and
/// later joins with the same side share it.
struct KeptTable {
  std::mutex mutex;
  std::shared_ptr<const JoinTable> table;
};

/// What a rank lends to all its stages.
struct RankResources {
  /// shuffle.memory.
  std::shared_ptr<MemoryBudget> shuffle_memory;
  std::string spill_folder;
  /// What one thread may use for its hash table, or to sort or merge.
  std::uint64_t work_bytes = 0;
  std::shared_ptr<RunReader> runs;
  /// Of all its devices.
  std::uint32_t threads = 1;
};

struct StageData {
  SourcePtr input;
  /// Null on a rank whose GPUs got them over NCCL, and which has no other device.
  SideBatches sides;
  /// For each side. Null unless it is among JobPlan::gathered_sides.
  std::vector<SourcePtr> side_sources;
  /// Makes the code of a step that is the runtime's own, which may keep references into the step.
  std::unique_ptr<const HostStep> (*make_host_step)(const Step&) = nullptr;
  std::shared_ptr<KeptTable> kept_table = std::make_shared<KeptTable>();
};

/// A stage as one rank's devices see it. They co-own it, since a late one may outlive the stage.
class Stage {
 public:
  Stage(StagePlan stage_plan, StageData data, RankResources lent, TimePoint run_start);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

  const StagePlan plan;
  const JobType& type;
  const SourcePtr input;
  const std::shared_ptr<KeptTable> kept_table;
  const RankResources resources;
  /// When this rank heard of the run's first job.
  const TimePoint first_job_start;
  /// Devices drop what they still have of a stage that has ended.
  std::atomic<bool> ended = false;
  /// Other jobs want its devices, or may come to.
  std::atomic<bool> is_shared = plan.job.expects_others;
  /// Rises while a batch that may take any time, such as a huge group, is getting on.
  mutable std::atomic<std::uint64_t> pulses = 0;

  OutputKind output() const { return output_kind(type, plan.step); }
  /// For a step that is the runtime's own.
  const HostStep& host_step() const { return *host_step_; }
  BlockStore& store() const { return *store_; }
  /// For a block that may come to the host after the stage has ended.
  const std::shared_ptr<BlockStore>& shared_store() const { return store_; }
  /// The most for a run on this rank.
  std::uint64_t run_bytes() const {
    return std::min(plan.output.run_bytes, resources.work_bytes / 4);
  }
  /// The most that a GPU should send to the host at once. Several downloads may wait there.
  std::uint64_t download_bytes() const {
    return std::max(resources.shuffle_memory->limit_bytes() / 4, std::uint64_t{4} << 20);
  }

  /// Shows that a long batch is getting on. Throws Error once nobody waits for it.
  void pulse() const;

  /// The first call of either may fetch from other ranks.
  const SideBatches& sides() const;
  const RowsView* host_sides() const;
  /// For a device that gathers side data itself: where each side that is a result lies, or null,
  /// and the other sides as they came.
  const std::vector<SourcePtr>& side_sources() const { return side_sources_; }
  const SideBatches& given_sides() const { return given_sides_; }
  std::uint64_t cell_bytes() const;

  /// Throws DeviceUnfit unless the side data, the cells and the job's reserve fit in its share.
  /// Returns the bytes left of that.
  std::uint64_t require_memory(std::uint64_t device_bytes) const;
  /// What lies outside that share. Cached blocks belong to no job, and may use it.
  std::uint64_t others_bytes(std::uint64_t device_bytes) const {
    return device_bytes - std::min(device_bytes, plan.job.memory_bytes.value_or(device_bytes));
  }
  /// Throws Error if `fault` is one. `message` is what emit.fail was given.
  void check(const MapFault& fault, Text message = {}) const;

 private:
  struct Sides {
    SideBatches batches;

    std::vector<std::vector<ColumnView>> columns{};
    std::vector<RowsView> rows{};
  };

  std::shared_ptr<BlockStore> store_;
  SideBatches given_sides_;
  std::vector<SourcePtr> side_sources_;
  mutable std::mutex sides_mutex_;
  mutable std::atomic<bool> has_sides_ = false;
  mutable Sides sides_;
  std::unique_ptr<const HostStep> host_step_;
};

}  // namespace yoke::detail
