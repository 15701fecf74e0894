// The yoke command. In a real run only rank 0's command line counts; the other ranks serve.

#include "doctor/command.hpp"

#include <algorithm>
#include <iostream>

#include "bench.hpp"
#include "command_line.hpp"
#include "devices.hpp"
#include "each/command.hpp"
#include "launch/launch.hpp"
#include "output.hpp"
#include "project/command.hpp"
#include "report/command.hpp"
#include "settings/command.hpp"
#include "simulation/commands.hpp"
#include "tooling/basics.hpp"
#include "tooling/processes.hpp"
#include "tooling/ranks.hpp"

namespace yoke::tools {
namespace {

using Command = CommandLine::Command;

/// The commands that start a cluster.
class ClusterCommand {
 public:
  explicit ClusterCommand(const CommandLine& line) : line_(line) {}

  detail::Settings configure(const detail::Options& options) {
    if (line_.command == Command::mistake) throw InputError(line_.text);
    // Help is given even where the config asks for more than the machine has.
    if (line_.command == Command::answer) return {};
    std::vector<std::string> files = options.config_files;
    // The scenario comes first, so that a config can change it.
    if (line_.command == Command::bench) files.insert(files.begin(), line_.file);
    detail::Settings settings = detail::load_settings(files, options.assignments);
    workload_ = settings.workload;
    if (line_.command == Command::bench && !workload_.items) {
      throw InputError("'" + line_.file +
                       "' is no scenario: it needs 'items' in a [workload] table");
    }
    return settings;
  }

  void inspect(const detail::Settings& settings, const detail::Roster& roster) const {
    if (line_.command != Command::devices) return;
    print_output(device_table(roster), "the table");
    for (const std::string& remark : device_remarks(settings, roster)) detail::print_notice(remark);
  }

  int run(const Cluster& cluster) const {
    if (line_.command != Command::bench) {
      std::cout << line_.text;
      return 0;
    }
    const std::uint64_t checksum = run_bench(
        cluster, {*workload_.items, workload_.item_bytes, workload_.iterations, workload_.cache});
    std::cout << "checksum " << checksum << '\n';
    return 0;
  }

 private:
  const CommandLine& line_;
  detail::Workload workload_;
};

/// The options in `words`, as if `files` were given with --yoke-config ahead of them.
detail::Options with_configs(const std::vector<std::string>& files,
                             const std::vector<std::string>& words) {
  std::vector<std::string> args;
  for (const std::string& file : files) args.insert(args.end(), {"--yoke-config", file});
  args.insert(args.end(), words.begin() + 1, words.end());
  detail::Options options = detail::parse_options(args);
  if (!options.mistake.empty()) throw InputError("the name of a config is empty");
  return options;
}

int run_command(const std::vector<std::string>& words) {
  const detail::Options options = detail::parse_options({words.begin() + 1, words.end()});
  if (!options.args.empty() && options.args.front() == "run") {
    std::vector<std::string> args(words.begin() + 1, words.end());
    args.erase(std::ranges::find(args, "run"));
    return run_launch_command(args);
  }
  const CommandLine line = parse_command_line(options.args);
  if (line.command == Command::simulate || line.command == Command::tune) {
    return run_simulation_command(line, options);
  }
  // A mistake in the options is reported below, by rank 0 alone.
  if (options.mistake.empty()) {
    if (line.command == Command::advise) return run_advise_command(line.advice);
    if (line.command == Command::replay) {
      return run_replay_command(
          line.replay,
          detail::load_settings(options.config_files, options.assignments).share_policy);
    }
    if (line.command == Command::config) return run_config_command(with_configs(line.files, words));
    if (line.command == Command::doctor) return run_doctor_command(options);
    if (line.command == Command::each) return run_each_command(line.each, words);
    if (line.command == Command::new_project) return run_new_command(line);
    if (line.command == Command::report) return run_report_command(line);
  }
  // With no GPU code of its own, this command can still list the GPUs that child processes would
  // get.
  if (line.command == Command::devices && detail::gpu_backend() == nullptr)
    detail::use_process_backend(
        detail::make_command_backend(detail::CommandDevices::gpus_and_cpus));
  ClusterCommand command(line);
  return detail::run_program(
      {words, [&](Cluster& cluster) { return command.run(cluster); },
       [&](const detail::Options& given) { return command.configure(given); },
       [&](const auto& settings, const auto& roster) { command.inspect(settings, roster); }});
}

}  // namespace
}  // namespace yoke::tools

int main(int argc, char** argv) {
  std::vector<std::string> words(argv, argv + argc);
  if (words.empty()) words.emplace_back("yoke");
  try {
    const int exit_code = yoke::tools::run_command(words);
    if (exit_code == 0) yoke::detail::flush_stdout();
    return exit_code;
  } catch (...) {
    const auto failure = yoke::detail::Failure::current();
    yoke::detail::print_notice(failure.message);
    return failure.exit_code();
  }
}
