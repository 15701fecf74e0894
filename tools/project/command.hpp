#pragma once

#include "command_line.hpp"

namespace yoke::tools {

/// `yoke new`. Returns the exit code, or throws Error.
int run_new_command(const CommandLine& line);

}  // namespace yoke::tools
