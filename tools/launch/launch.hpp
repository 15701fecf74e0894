#pragma once

#include <string>
#include <vector>

namespace yoke::tools {

/// `yoke run`. `args` are all but those two words. Returns the exit code.
int run_launch_command(const std::vector<std::string>& args);

}  // namespace yoke::tools
