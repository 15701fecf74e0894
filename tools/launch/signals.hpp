#pragma once

// The signals that `yoke run` passes on to the ranks. Their handlers only take note.

#include "tooling/basics.hpp"

namespace yoke::tools {

/// Call once. A signal that this process was started to ignore stays ignored.
void catch_signals();

/// How many times SIGINT, SIGTERM, SIGHUP or SIGUSR2 has come.
int stop_signal_count();
/// 128 plus the first of those signals.
int stopped_exit_code();

/// Whether SIGTSTP has come, and no SIGCONT since.
bool is_suspension_wanted();
/// Stops this process until SIGCONT, if that is still wanted.
void suspend();
/// The time, less what was spent in suspend(), so that no deadline passes meanwhile.
detail::TimePoint waking_time();
inline detail::TimePoint waking_time_in(double seconds) {
  return detail::seconds_after(waking_time(), seconds);
}

}  // namespace yoke::tools
