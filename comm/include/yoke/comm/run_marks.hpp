#pragma once

// How ranks tell `yoke run` what happens, from any host and whatever mpirun makes of exit codes:
// with lines of their output that start with a random mark, and which it takes out again.

#include <string_view>

namespace yoke::detail {

/// Holds the mark in every rank that `yoke run` started.
inline constexpr const char* run_mark_variable = "YOKE_RUN_MARK";

// What rank 0 may write after the mark.
/// Every rank has joined MPI.
inline constexpr std::string_view started_mark = "started";
/// Every rank has opened its devices.
inline constexpr std::string_view running_mark = "running";
/// Just before that, if checkpoint.dir is set.
inline constexpr std::string_view saving_mark = "saving";
/// Every rank is ending by itself.
inline constexpr std::string_view closed_mark = "closed";
/// Followed by " RANK": rank 0 has given up on that worker.
inline constexpr std::string_view dropped_mark = "dropped";
/// Its run has begun, or has come to its end. An exit between the two is no success.
inline constexpr std::string_view begun_mark = "begun";
inline constexpr std::string_view concluded_mark = "concluded";

/// From any rank, followed by " RANK BEGIN END JOB_NUMBER UNIT JOB_NAME": a job's code has crashed
/// or exited on that range of positions.
inline constexpr std::string_view crashed_mark = "crashed";

/// From a worker, followed by " RANK": it has given up on rank 0.
inline constexpr std::string_view orphaned_mark = "orphaned";

}  // namespace yoke::detail
