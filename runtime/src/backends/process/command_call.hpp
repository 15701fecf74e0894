#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backends/process/child_place.hpp"

namespace yoke::detail {

struct CommandResult {
  std::string printed;
  /// What became of a call that failed, and the end of its stderr.
  std::optional<std::string> failure;
};

/// Runs a command to its end, and passes its stderr on, line by line. `on_step` is as in
/// ChildWatch. Throws std::system_error if the command cannot start.
CommandResult call_command(std::vector<std::string> words, const ChildPlace& place,
                           const GuardedGroup& group, double limit_seconds,
                           const std::function<void()>& on_step);

}  // namespace yoke::detail
