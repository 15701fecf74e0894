#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launch/ended_rank.hpp"
#include "launch/streams.hpp"

namespace yoke::tools {

/// How far an attempt got. Each stage follows those before it.
enum class Reached : std::uint8_t {
  nothing,
  /// mpirun has reached the hosts, and started rank 0.
  spawned,
  /// Every rank has opened its devices, and the driver has started.
  running,
};

struct Ending {
  enum class Kind : std::uint8_t {
    /// It succeeded or was stopped, or its stdout has no reader.
    last,
    /// It failed in a way that would repeat on the same hosts.
    refused,
    /// It failed, and another attempt might do better.
    failed,
    /// It made way for an attempt on other hosts.
    interrupted,
  };

  int exit_code = 1;
  Kind kind = Kind::last;
  /// The worker that kept the run from starting, if one did.
  std::optional<EndedRank> failed_start{};
  Reached reached = Reached::nothing;
  /// Whether every rank took part in the end.
  bool did_all_answer = false;
};

struct AttemptPlan {
  std::vector<std::string> command;
  /// Starts each line that is meant for `yoke run`.
  std::string mark;
  /// How long mpirun may take to start rank 0, if there is a limit.
  std::optional<double> spawn_seconds;
  /// Whether to refuse a run that has no checkpoint.dir.
  bool needs_checkpoints = false;
  /// Asked often. Once it says yes, the ranks save a checkpoint and end.
  std::function<bool()> wants_change;
};

/// One start of mpirun, until nothing of it is left. Throws Error where no restart could help.
Ending run_attempt(const AttemptPlan& plan, InputReplay& input, OutputOnce& output);

}  // namespace yoke::tools
