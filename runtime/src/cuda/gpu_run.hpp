#pragma once

#include <memory>

#include "cuda/gpu_state.hpp"
#include "device/engine.hpp"

namespace yoke::detail {

/// A map stage on a GPU. Throws DeviceUnfit.
std::unique_ptr<StageRun> open_gpu_run(GpuState& state, SeatId seat, const GpuDevice& device,
                                       const Stage& stage);

}  // namespace yoke::detail
