#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "each/request.hpp"
#include "planning/commands.hpp"

namespace yoke::tools {

/// How the simulated cluster differs from the one in the file.
struct ClusterChanges {
  std::optional<std::uint32_t> ranks;
  /// Patterns of names.
  std::vector<std::string> dropped;
  std::vector<DeviceCopies> copies;
  /// A config whose [[emulate]] tables join the cluster.
  std::optional<std::string> devices_file;
};

struct CommandLine {
  enum class Command : std::uint8_t {
    mistake,
    advise,
    answer,
    bench,
    config,
    devices,
    doctor,
    each,
    new_project,
    replay,
    report,
    simulate,
    tune
  };

  Command command = Command::mistake;
  /// The mistake, or the answer to --help or --version.
  std::string text;
  /// Or the name of a new project.
  std::string file;
  /// The reports to show, or the configs to check.
  std::vector<std::string> files;
  ClusterChanges changes;
  std::uint64_t seed = 1;
  double noise = 0;
  std::uint32_t seeds = 3;
  std::optional<std::string> output;
  ReplayRequest replay;
  AdviceRequest advice;
  EachRequest each;
};

/// `args` lacks the program's name and the --yoke- options.
CommandLine parse_command_line(const std::vector<std::string>& args);

}  // namespace yoke::tools
