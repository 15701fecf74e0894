#pragma once

#include "backends/cuda/gpu_state.hpp"
#include "backends/cuda/key_list.hpp"

namespace yoke::detail {

/// Whether the GPU should turn these keys into runs itself.
bool is_packed_on_gpu(const GpuState& state, const DeviceKeys& keys);

/// Runs the checks that are due, and notes a failure as a fallback.
bool can_pack_keys(GpuState& state);

/// Adds a hash table's keys to `output` as runs. The GPU packs and sorts them, unless they are few,
/// and keeps the runs if it has room. Works on the control stream, and waits for it.
void keep_keys(GpuState& state, const DeviceKeys& keys, const Stage& stage, SegmentOutput& output);

}  // namespace yoke::detail
