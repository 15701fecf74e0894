#pragma once

#include <vector>

#include "device/gpu_backend.hpp"

namespace yoke::detail {

/// Asks NVIDIA's driver library, so that a program needs no CUDA of its own. That makes no context,
/// and takes no memory on any GPU. NVML would not do: it numbers GPUs in another order than
/// CUDA_VISIBLE_DEVICES does. Throws Error for a driver that cannot be used.
std::vector<GpuInfo> gpus_of_driver();

}  // namespace yoke::detail
