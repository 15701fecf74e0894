#pragma once

#include "command_line.hpp"

namespace yoke::tools {

/// `yoke report`. Returns the exit code, or throws Error.
int run_report_command(const CommandLine& line);

}  // namespace yoke::tools
