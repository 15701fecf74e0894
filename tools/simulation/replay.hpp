#pragma once

#include "simulation/experiment.hpp"
#include "simulation/report_reader.hpp"

namespace yoke::tools {

/// The run's jobs and devices, with a notice for each thing that a replay has to guess or leave
/// out. Its roster is empty, and it may have no job.
Experiment replay_of(const ReportedRun& run);

}  // namespace yoke::tools
