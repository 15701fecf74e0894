#pragma once

#include <string>
#include <vector>

#include "each/request.hpp"

namespace yoke::tools {

/// Plays this rank's part in `yoke each`. `words` is the whole command line.
int run_each_command(const EachRequest& request, const std::vector<std::string>& words);

}  // namespace yoke::tools
