#include "backends/cuda/gpu_paths.hpp"

#include <algorithm>
#include <utility>

namespace yoke::detail {

void GpuPaths::require(const PathCheck& check, Gpu& gpu) {
  require(check.action, [&] {
    const CopiedBytes of_job = gpu.copied;
    const bool passed = check.passes(gpu);
    gpu.copied = of_job;
    return passed;
  });
}

void GpuPaths::require(const std::string& action, const std::function<bool()>& passes,
                       bool telling) {
  const auto known = verdicts_.find(action);
  const bool passed = known != verdicts_.end() ? known->second : passes();
  if (telling || !passed) verdicts_.emplace(action, passed);
  if (!passed) throw CheckFailed("it gave a wrong answer when " + action);
}

void GpuPaths::note_fallback(const DeviceUnfit& cause) {
  // Such messages have sizes in them, and would all differ.
  const bool is_memory = dynamic_cast<const OutOfDeviceMemory*>(&cause) != nullptr;
  GpuFallback fallback{is_memory ? "it had too little memory" : cause.what(),
                       dynamic_cast<const CheckFailed*>(&cause) != nullptr};
  if (std::ranges::count(fallbacks_, fallback.cause, &GpuFallback::cause) == 0)
    fallbacks_.push_back(std::move(fallback));
}

void GpuPaths::report(TaskUsage& usage) {
  usage.operators = std::exchange(counts_, {});
  usage.fallbacks = std::exchange(fallbacks_, {});
}

}  // namespace yoke::detail
