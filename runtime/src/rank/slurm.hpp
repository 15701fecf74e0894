#pragma once

#include <string>
#include <vector>

namespace yoke::detail {

/// For a worker. srun copies its stdin to every task, and stops sending to rank 0 once another task
/// has let a few megabytes pile up. So this reads it all and drops it, on a thread of its own.
void discard_input_from_srun();

/// For rank 0: what the run leaves unused because of how it was started under Slurm. `hosts` has
/// each rank's host.
std::vector<std::string> slurm_notices(const std::vector<std::string>& hosts);

}  // namespace yoke::detail
