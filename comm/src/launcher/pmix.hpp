#pragma once

namespace yoke::detail {

/// Call just after MPI_Init, on every rank. Under srun, waits until all have left MPI_Init.
///
/// MPI_Init's own last barrier holds nobody back with Slurm 22.05's default fence, and a rank that
/// gets a message while still inside can crash. A fence that collects data does hold.
void await_ranks_of_srun();

}  // namespace yoke::detail
