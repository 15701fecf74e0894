#pragma once

#include <string>

#include "simulation/run.hpp"

namespace yoke::tools {

/// What `yoke simulate` prints of a run that finished.
std::string summary_of(const Experiment& experiment, const Outcome& outcome);

/// To five digits.
std::string seconds_text(double seconds);
std::string efficiency_text(double ideal_seconds, double seconds);

}  // namespace yoke::tools
