#pragma once

#include <string_view>

namespace yoke::detail {

/// Calls MPI_Init_thread with the Open MPI settings that suit yoke, where nobody has set them.
/// Ends the process if the other ranks do not reach MPI in time.
void initialise_mpi();

bool under_yoke_run();
/// Whether `yoke run` or a batch script takes rank 0's exit code, and then ends the other ranks.
bool job_ends_with_rank_0();
/// Whether the launcher lets the other ranks go on when one exits without finalising MPI.
bool launcher_bears_losses();
/// Writes one of run_marks.hpp, if `yoke run` is there to read it.
void tell_yoke_run(std::string_view what);
/// Where the MPI library reports dead peers, has it go on without those that it knows of. Returns
/// whether it is such a library.
bool acknowledge_failures();
/// For rank 0, when others may never exit: has the launcher end them once this process has.
void end_all_ranks_at_exit();

}  // namespace yoke::detail
