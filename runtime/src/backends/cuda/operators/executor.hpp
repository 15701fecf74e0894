#pragma once

#include <memory>

#include "backends/cuda/gpu_state.hpp"
#include "device/engine.hpp"

namespace yoke::detail {

/// For a stage that is the runtime's own. Sorts, joins and reduce stages run on the GPU where that
/// is worth it, and all else on the core that feeds it.
std::unique_ptr<StageExecutor> open_operator(GpuState& state, SeatId seat, const Stage& stage);

}  // namespace yoke::detail
