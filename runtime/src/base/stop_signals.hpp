#pragma once

#include <optional>
#include <vector>

namespace yoke::detail {

/// While it lives, the first SIGTERM, SIGINT or SIGUSR2 is only noted; mpirun passes on the last of
/// those and kills nothing for it. A signal that the program ignores or handles itself is left
/// alone.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// The signal that has come, once.
  static std::optional<int> take();

 private:
  std::vector<int> handled_;
};

}  // namespace yoke::detail
