#include "launch/launch.hpp"

#include <iostream>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "launch/attempt.hpp"
#include "launch/host_pool.hpp"
#include "launch/mpirun.hpp"
#include "launch/signals.hpp"
#include "tooling/basics.hpp"

namespace yoke::tools {
namespace {

/// How long mpirun may take to reach the hosts, where one that hangs could be left out.
constexpr double spawn_patience = 300;

/// Starts a program as often as its failures and its hosts call for.
class Launcher {
 public:
  explicit Launcher(const LaunchLine& line)
      : line_(line), mpirun_(line), input_(line.may_start_again()), hosts_(line, mpirun_) {}

  int run() {
    for (; stop_signal_count() == 0; output_.restart()) {
      const Ending ending = run_attempt(plan(), input_, output_);
      if (ending.failed_start) report_failed_start(*ending.failed_start, line_.program);
      if (ending.exit_code == 0 && !output_.is_consistent()) {
        throw Error(
            "the restarted run did not print again what had been printed, so stdout may be wrong; "
            "write the results to a file, or make them repeat");
      }
      if (ending.kind == Ending::Kind::last) return ending.exit_code;
      if (!prepare_after(ending) && stop_signal_count() == 0) return ending.exit_code;
    }
    return stopped_exit_code();
  }

 private:
  AttemptPlan plan() {
    return {mpirun_.command(hosts_.placement()), mpirun_.mark(),
            hosts_.can_leave_out() ? std::optional(spawn_patience) : std::nullopt,
            line_.watches_hosts, [this] { return hosts_.wants_change(); }};
  }

  /// Returns whether there is to be another attempt.
  bool prepare_after(const Ending& ending) {
    if (ending.reached == Reached::running) hosts_.vouch_for_hosts();
    if (ending.kind == Ending::Kind::interrupted) {
      hosts_.take_change(ending.did_all_answer);
      return true;
    }
    if (ending.reached != Reached::running && hosts_.bar_newcomers()) return true;

    const bool has_failed = ending.kind == Ending::Kind::failed;
    const bool has_restarts = restarts_ < line_.restarts;
    if (!has_failed && ending.reached != Reached::nothing) return false;
    if (!has_restarts && !line_.watches_hosts) return false;
    const bool is_host_gone = hosts_.leave_out_the_gone();
    if (is_host_gone && line_.watches_hosts) return true;
    if (!has_restarts || (!has_failed && !is_host_gone) || stop_signal_count() > 0) return false;
    detail::print_notice(fmt::format("the run ended with exit code {}; restart {} of {}",
                                     ending.exit_code, ++restarts_, line_.restarts));
    return true;
  }

  const LaunchLine& line_;
  Mpirun mpirun_;
  InputReplay input_;
  OutputOnce output_;
  HostPool hosts_;
  std::uint32_t restarts_ = 0;
};

}  // namespace

int run_launch_command(const std::vector<std::string>& args) {
  try {
    // A closed one would lend its number to a pipe.
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
    }
    const std::optional<LaunchLine> line = parse_launch_line(args);
    if (!line) {
      std::cout << launch_help;
      return 0;
    }
    catch_signals();
    return Launcher(*line).run();
  } catch (...) {
    const detail::Failure failure = detail::Failure::current();
    detail::print_notice(failure.message);
    return failure.exit_code();
  }
}

}  // namespace yoke::tools
