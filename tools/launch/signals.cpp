#include "launch/signals.hpp"

#include <atomic>
#include <csignal>

#include "tooling/ranks.hpp"

namespace yoke::tools {
namespace {

std::atomic<int> first_stop_signal = 0;
std::atomic<int> stop_signals = 0;
std::atomic<bool> wants_suspension = false;
detail::Clock::duration time_suspended{0};

void handle_unless_ignored(int signal, void (*handler)(int), int flags) {
  struct sigaction action{};
  if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action.sa_handler = handler;
  action.sa_flags = flags;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  detail::listen_for_dump_signal();
  const auto note_stop = [](int arrived) {
    if (stop_signals++ == 0) first_stop_signal = arrived;
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR2})
    handle_unless_ignored(signal, note_stop, 0);
  handle_unless_ignored(SIGTSTP, [](int) { wants_suspension = true; }, 0);
  handle_unless_ignored(SIGCONT, [](int) { wants_suspension = false; }, SA_RESTART);
}

int stop_signal_count() { return stop_signals; }
int stopped_exit_code() { return 128 + first_stop_signal; }

bool is_suspension_wanted() { return wants_suspension; }

void suspend() {
  const detail::TimePoint start = detail::Clock::now();
  // The kernel would drop a SIGTSTP where no shell controls this process's group.
  if (wants_suspension.exchange(false)) std::raise(SIGSTOP);
  time_suspended += detail::Clock::now() - start;
}

detail::TimePoint waking_time() { return detail::Clock::now() - time_suspended; }

}  // namespace yoke::tools
