#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace yoke::tools {

struct LaunchLine {
  std::uint32_t restarts = 0;
  bool ships = false;
  bool watches_hosts = false;
  bool keeps_ucx = false;
  /// All of mpirun's options but those of `placement`.
  std::vector<std::string> mpirun_options;
  /// --host, --hostfile and -np, as they were given. The next three are their values.
  std::vector<std::string> placement;
  std::string hosts;
  std::vector<std::string> host_files;
  std::string rank_count;
  /// Whether an option ties each rank to a host, so that none can be left out.
  bool has_rank_file = false;
  /// With its arguments.
  std::vector<std::string> program;

  bool may_start_again() const { return restarts > 0 || watches_hosts; }
};

extern const char* const launch_help;

/// Nothing where help is asked for. Throws InputError.
std::optional<LaunchLine> parse_launch_line(const std::vector<std::string>& args);

}  // namespace yoke::tools
