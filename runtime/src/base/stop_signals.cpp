#include "base/stop_signals.hpp"

#include <atomic>
#include <csignal>

namespace yoke::detail {
namespace {

std::atomic<int> noted_signal = 0;

}  // namespace

StopSignals::StopSignals() {
  for (const int signal : {SIGTERM, SIGINT, SIGUSR2}) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = [](int arrived) { noted_signal = arrived; };
    // A batch system and mpirun may each send a SIGTERM, but a second Ctrl-C means now.
    action.sa_flags = SA_RESTART | (signal == SIGINT ? static_cast<int>(SA_RESETHAND) : 0);
    if (::sigaction(signal, &action, nullptr) == 0) handled_.push_back(signal);
  }
}

StopSignals::~StopSignals() {
  for (const int signal : handled_) std::signal(signal, SIG_DFL);
}

std::optional<int> StopSignals::take() {
  const int signal = noted_signal.exchange(0);
  return signal != 0 ? std::optional(signal) : std::nullopt;
}

}  // namespace yoke::detail
