#include "launch/host_survey.hpp"

#include <list>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>

namespace yoke::tools {
namespace {

/// ssh itself waits minutes for a host that drops its packets.
constexpr double probe_patience = 15;
constexpr std::size_t most_probes_at_once = 32;

/// The first line that is more than a rule or a warning of ssh's.
std::string cause_in(const std::string& output, int exit_code) {
  std::istringstream lines(output);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.starts_with("---") && !line.starts_with("Warning:")) return detail::printable(line);
  }
  return fmt::format("mpirun ended with exit code {}", exit_code);
}

/// The command for one host.
class Probe {
 public:
  Probe(std::string host, const std::vector<std::string>& command)
      : host_(std::move(host)),
        child_(command, Descriptor::for_reading("/dev/null").number(), pipe_.writing.number(),
               pipe_.writing.number()) {
    pipe_.writing = Descriptor();
    ::fcntl(pipe_.reading.number(), F_SETFL, O_NONBLOCK);
  }

  /// Returns whether it is over. If it has failed, adds the cause to `failures`.
  bool check(HostSurvey::Failures& failures) {
    if (is_over_) return true;
    const std::optional<int> exit_code = child_.exit_code();
    read_to_end(pipe_.reading, output_);
    if (!exit_code && detail::Clock::now() < deadline_) return false;
    if (!exit_code) {
      child_.signal(SIGTERM);
      failures[host_] = fmt::format("it did not answer within {} s", probe_patience);
    } else if (exit_code != 0) {
      failures[host_] = cause_in(output_, *exit_code);
    }
    pipe_.reading = Descriptor();
    return is_over_ = true;
  }

 private:
  std::string host_;
  Pipe pipe_;
  Child child_;
  detail::TimePoint deadline_ = detail::seconds_after(detail::Clock::now(), probe_patience);
  std::string output_;
  bool is_over_ = false;
};

/// A line of "HOST CAUSE" for each failure.
std::string run_probes(const HostSurvey::Probes& probes, const std::filesystem::path& scratch) {
  HostSurvey::Failures failures;
  std::list<Probe> started;
  for (auto next = probes.begin();; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    std::size_t running = 0;
    for (Probe& probe : started) running += probe.check(failures) ? 0 : 1;
    if (running == 0 && next == probes.end()) break;
    for (; running < most_probes_at_once && next != probes.end(); ++running, ++next) {
      // Two mpiruns that start at once race to make Open MPI 4's folder, and one can fail.
      const std::filesystem::path own = scratch / std::to_string(started.size());
      std::filesystem::create_directories(own);
      std::vector<std::string> command{"env", "-u", "OMPI_MCA_orte_tmpdir_base",
                                       "TMPDIR=" + own.string()};
      command.insert(command.end(), next->second.begin(), next->second.end());
      started.emplace_back(next->first, command);
    }
  }
  std::string lines;
  for (const auto& [host, cause] : failures) lines += fmt::format("{} {}\n", host, cause);
  return lines;
}

}  // namespace

HostSurvey::HostSurvey(const Probes& probes, const std::filesystem::path& scratch)
    : call_([&] { return run_probes(probes, scratch); }) {}

std::optional<HostSurvey::Failures> HostSurvey::failures() {
  const std::optional<std::string> answer = call_.result();
  if (!answer) return std::nullopt;
  Failures failures;
  std::istringstream lines(*answer);
  for (std::string host; lines >> host;) std::getline(lines >> std::ws, failures[host]);
  return failures;
}

}  // namespace yoke::tools
