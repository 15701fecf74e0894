#pragma once

#include "launcher/environment.hpp"

namespace yoke::detail {

/// Calls MPI_Init_thread with the Open MPI settings that suit yoke, where nobody has set them.
/// Ends the process if the other ranks do not reach MPI in time.
void initialise_mpi();

/// Where the MPI library reports dead peers, has it go on without those that it knows of. Returns
/// whether it is such a library.
bool acknowledge_failures();
/// For rank 0, when others may never exit: has the launcher end them once this process has.
void end_all_ranks_at_exit();

}  // namespace yoke::detail
