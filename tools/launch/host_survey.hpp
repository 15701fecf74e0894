#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/processes.hpp"

namespace yoke::tools {

/// Finds out in the background which hosts can take part in a run, by running a command for each.
class HostSurvey {
 public:
  /// By host. A command passes if it exits with 0.
  using Probes = std::map<std::string, std::vector<std::string>>;
  /// Why each host that failed did so.
  using Failures = std::map<std::string, std::string>;

  /// The commands get temporary folders below `scratch`.
  HostSurvey(const Probes& probes, const std::filesystem::path& scratch);

  /// Once every command has ended, or has had its time. Does not wait.
  std::optional<Failures> failures();

 private:
  ForkedCall call_;
};

}  // namespace yoke::tools
