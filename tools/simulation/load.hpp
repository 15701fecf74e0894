#pragma once

#include <string>

#include "command_line.hpp"
#include "simulation/config_stack.hpp"

namespace yoke::tools {

/// `path` is a report, or a scenario, which then joins `configs`. Throws InputError.
Experiment load_experiment(const std::string& path, const ClusterChanges& changes,
                           ConfigStack& configs);

}  // namespace yoke::tools
