#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace yoke::tools {

struct LaunchLine {
  std::uint32_t restarts = 0;
  bool ships = false;
  std::vector<std::string> mpirun_options;
  /// With its arguments.
  std::vector<std::string> program;
};

extern const char* const launch_help;

/// Nothing where help is asked for. Throws InputError.
std::optional<LaunchLine> parse_launch_line(const std::vector<std::string>& args);

}  // namespace yoke::tools
