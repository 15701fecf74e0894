#pragma once

// The stages that the runtime's own kernels run.

#include <cstdint>
#include <functional>

#include "backends/cuda/gpu_state.hpp"
#include "backends/cuda/rows/gather.hpp"
#include "job/segment_output.hpp"
#include "job/stage.hpp"

namespace yoke::detail {

/// One batch, on the thread that feeds the GPU.
struct OperatorCall {
  GpuState& state;
  const Stage& stage;
  Workbench& bench;
  /// Of the input, or the partitions.
  ItemRange range;
  /// Spelled out, and not empty. It has no batch in a stage over partitions.
  DeviceSlice items;
  /// About what the operator may read or make at once.
  std::uint64_t most_bytes;
  /// Is thrown away if the call throws.
  SegmentOutput& output;

  /// The range of keys of those partitions.
  CutRange keys() const {
    const std::vector<Cut>& cuts = partitions_of(stage.plan.step)->cuts;
    return {cuts[range.begin], cuts[range.end]};
  }
  void require(const PathCheck& check) const { state.paths.require(check, state.gpu); }
  void keep_rows(const std::shared_ptr<const DeviceBatch>& rows) const {
    stage.pulse();
    state.keeper.keep_rows(stage, range.begin, rows, output);
  }
};

/// Throws OutOfDeviceMemory for a batch that should be smaller, and any other DeviceUnfit if the
/// GPU cannot do the stage.
using GpuOperator = std::function<void(const OperatorCall&)>;

// Each keeps a reference to its step, and is null for a job whose code stays on the host.
GpuOperator make_operator(const SortRuns& step, const Stage& stage);
GpuOperator make_operator(const MergeRuns& step, const Stage& stage);
GpuOperator make_operator(const HashRuns& step, const Stage& stage);
GpuOperator make_operator(const JoinRows& step, const Stage& stage);
GpuOperator make_operator(const ReduceKeys& step, const Stage& stage);

}  // namespace yoke::detail
