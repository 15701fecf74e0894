#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "backends/cuda/gpu.hpp"
#include "config/gpu_operators.hpp"
#include "device/usage.hpp"

namespace yoke::detail {

/// A GPU's answer to a check differed from the host's.
class CheckFailed : public DeviceUnfit {
 public:
  using DeviceUnfit::DeviceUnfit;
};

/// A small case of one path, which returns whether the GPU gave the host's answer.
struct PathCheck {
  /// Continues "it gave a wrong answer when".
  const char* action;
  bool (*passes)(Gpu& gpu);
};

/// Which of its paths for keeping, sorting, joining and reducing a GPU may take. Each is checked
/// against the host at its first use.
class GpuPaths {
 public:
  explicit GpuPaths(GpuOperators setting) : setting_(setting) {}

  bool is_enabled() const { return setting_ != GpuOperators::never; }
  /// Whether work of that size is worth the GPU's launches.
  bool is_worth(bool is_large) const {
    return setting_ == GpuOperators::always || (is_large && is_enabled());
  }

  /// These throw CheckFailed unless the check has passed, or passes now.
  void require(const PathCheck& check, Gpu& gpu);
  /// A check that is not `telling` is repeated next time.
  void require(const std::string& action, const std::function<bool()>& passes, bool telling = true);

  void note_fallback(const DeviceUnfit& cause);
  void count(OperatorCounts batches) { counts_ += batches; }
  /// Adds what has been noted since the last call.
  void report(TaskUsage& usage);

 private:
  GpuOperators setting_;
  std::map<std::string, bool> verdicts_;
  OperatorCounts counts_;
  std::vector<GpuFallback> fallbacks_;
};

}  // namespace yoke::detail
