#pragma once

// What a launcher has put in this process's environment. None of it needs MPI.

#include <string_view>

namespace yoke::detail {

/// Empty for a variable that is not set.
std::string_view environment(const char* name);

bool under_yoke_run();
/// Whether `yoke run` or a batch script takes rank 0's exit code, and then ends the other ranks.
bool job_ends_with_rank_0();
/// Whether the launcher lets the other ranks go on when one exits without finalising MPI.
bool launcher_bears_losses();
/// Writes one of run_marks.hpp, if `yoke run` is there to read it.
void tell_yoke_run(std::string_view what);

}  // namespace yoke::detail
