#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <yoke/api/cluster.hpp>
#include <yoke/comm/transport.hpp>

#include "base/clock.hpp"
#include "config/options.hpp"
#include "config/settings.hpp"

namespace yoke::detail {

class Parts;
struct Roster;
struct RunReport;
class Twin;

struct Program {
  /// With the program's name first.
  std::vector<std::string> command_line;
  Driver driver;
  /// Runs on rank 0 before any device is opened.
  std::function<Settings(const Options&)> configure = [](const Options& options) {
    return load_settings(options.config_files, options.assignments);
  };
  /// If set, runs on rank 0 once the devices are open, even if they are too few for the driver to
  /// run.
  std::function<void(const Settings&, const Roster&)> inspect{};
  /// If set, runs on every rank before start-up, to put in the data that the rank already has.
  std::function<void(const std::shared_ptr<Parts>&)> provide{};
  /// If set, gets on rank 0 the error that run_rank() is about to return with, which is then not
  /// printed.
  std::function<void(const std::string&)> take_error{};
  /// If set, gets the report on rank 0 as the run ends.
  std::function<void(const RunReport&)> take_report{};
  /// When start-up began.
  TimePoint entered = Clock::now();
  /// Rank 0's, if it has one. Without it, jobs are not checked for globals that the driver sets.
  std::shared_ptr<Twin> twin{};
};

/// Plays one rank's part from start-up to shutdown, and returns the exit code.
int run_rank(Transport& transport, const Program& program);

/// The same over MPI, or alone if no launcher started other ranks.
int run_program(const Program& program);

}  // namespace yoke::detail
