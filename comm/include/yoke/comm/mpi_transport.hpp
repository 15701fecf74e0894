#pragma once

#include <cstdint>
#include <memory>

#include <yoke/comm/transport.hpp>

namespace yoke::detail {

/// Whether a launcher may have started other ranks beside this process. A lone process needs no
/// MPI, and starts much sooner without it.
bool launched_with_peers();

/// How many ranks an mpirun says that it started, be it Open MPI's or MPICH's. 1 if none does.
std::uint32_t launched_rank_count();

/// Whether this process is to be rank 0 of several. It can tell before MPI has started.
bool launched_as_first_of_peers();

/// How many copies of this program srun started, this one included. It is 1 wherever something else
/// started it: a batch script, an interactive shell or mpirun.
std::uint32_t slurm_task_count();

/// Initialises MPI, once in a process; close() finalises it. Throws std::runtime_error.
std::unique_ptr<Transport> make_mpi_transport();

}  // namespace yoke::detail
