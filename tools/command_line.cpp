#include "command_line.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>
#include <sstream>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "planning/quantities.hpp"

namespace yoke::tools {
namespace {

using Command = CommandLine::Command;

constexpr std::uint32_t most_ranks = 1'000'000;
constexpr std::uint32_t most_copies = 65536;
constexpr std::uint32_t most_instances = 256;
constexpr std::uint32_t most_seeds = 1000;
/// Some noise keeps `tune` from choosing settings that only exact timing rewards.
constexpr double tuning_noise = 0.05;

/// Stricter than CLI11, which takes "-1" for a large number, "010" for 8, and "nan".
template <class Number>
Number number_in(const std::string& option, const std::string& text, Number least, Number most) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc{} && stop == end && number >= least && number <= most) return number;
  throw CLI::ValidationError(fmt::format("{} needs a {}number from {} to {}, not '{}'", option,
                                         std::is_integral_v<Number> ? "whole " : "", least, most,
                                         text));
}

template <class Number>
void add_number(CLI::App& command, const std::string& option, auto& to, Number least, Number most,
                const std::string& help) {
  const auto set = [=, &to](const std::string& text) { to = number_in(option, text, least, most); };
  command.add_option_function<std::string>(option, set, help)
      ->type_name(std::is_integral_v<Number> ? "N" : "SHARE");
}

DeviceCopies parse_copies(const std::string& option, const std::string& text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos) return {text};
  return {text.substr(0, equals),
          number_in(option + " NAME=COUNT", text.substr(equals + 1), 1U, most_copies)};
}

CLI::App* add_simulation(CLI::App& app, const std::string& name, const std::string& help,
                         CommandLine& line, std::optional<double>& noise, double usual_noise) {
  CLI::App* command = app.add_subcommand(name, help);
  ClusterChanges& changes = line.changes;
  command->add_option("FILE", line.file, "A scenario, or the report of a run")->required();
  add_number(
      *command, "--noise", noise, 0.0, 1.0,
      fmt::format("The relative standard deviation of a batch's time; default {}", usual_noise));
  add_number(*command, "--ranks", changes.ranks, 1U, most_ranks,
             "Take each device's rank modulo this");
  command->add_option("--drop", changes.dropped, "Leave out the devices whose names match")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  const auto add_copies = [&changes](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) changes.copies.push_back(parse_copies("--add", text));
  };
  command
      ->add_option_function<std::vector<std::string>>("--add", add_copies,
                                                      "Add copies of a device, each on a new rank")
      ->type_name("NAME[=COUNT]")
      ->allow_extra_args(false);
  command->add_option("--devices", changes.devices_file, "Add the [[emulate]] tables of a config")
      ->type_name("FILE");
  return command;
}

struct Amount {
  std::optional<double> (*read)(std::string_view);
  const char* type_name;
  const char* wanted;
  bool may_be_zero = false;
};
constexpr Amount time_amount{seconds_in, "TIME", "a time, such as 90s, 45min or 1h30m", true};
constexpr Amount size_amount{bytes_in, "SIZE", "a size, such as 4096 or 2MB", true};

CLI::Option* add_amount(CLI::App& command, const std::string& option, auto& to, Amount amount,
                        const std::string& help) {
  const auto set = [=, &to](const std::string& text) {
    const std::optional<double> value = amount.read(text);
    if (!value || (*value == 0 && !amount.may_be_zero))
      throw CLI::ValidationError(fmt::format("{} needs {}, not '{}'", option, amount.wanted, text));
    const double checked = *value;
    to = checked;
  };
  return command.add_option_function<std::string>(option, set, help)->type_name(amount.type_name);
}

void add_speeds(CLI::App& command, std::string& file, bool& json) {
  command.add_option("--speeds", file, "CSV: workload, device, items_per_second")
      ->required()
      ->type_name("FILE");
  command.add_flag("--json", json, "Print JSON");
}

CLI::App* add_replay(CLI::App& app, ReplayRequest& request) {
  CLI::App* command = app.add_subcommand(
      "replay", "Run a trace of job arrivals under share.policy, in virtual time");
  command
      ->add_option("JOBS", request.jobs_file, "CSV: arrival_seconds, workload, items, max_devices")
      ->required();
  add_speeds(*command, request.speeds_file, request.json);
  const auto add_devices = [&request](const std::string& list) {
    std::istringstream texts(list + ',');
    for (std::string text; std::getline(texts >> std::ws, text, ',');)
      request.devices.push_back(parse_copies("--devices", text));
  };
  command->add_option_function<std::string>("--devices", add_devices, "As V100=12,K80=4")
      ->required()
      ->type_name("NAME=COUNT,...");
  return command;
}

CLI::App* add_advise(CLI::App& app, AdviceRequest& request) {
  CLI::App* command =
      app.add_subcommand("advise", "Say which instances are worth renting for a job");
  detail::RentedJob& job = request.job;
  command
      ->add_option("--prices", request.prices_file, "CSV, with the columns of SkyPilot's catalog")
      ->required()
      ->type_name("FILE");
  add_speeds(*command, request.speeds_file, request.json);
  command->add_option("--workload", request.workload, "As the speeds name it")
      ->required()
      ->type_name("NAME");
  add_amount(*command, "--items", job.items, {count_in, "N", "a whole number above 0"},
             "In one pass")
      ->required();
  add_amount(*command, "--deadline", request.deadline_seconds,
             {seconds_in, "TIME", "a time above 0, such as 90s, 45min or 1h30m"},
             "The most time, start-up included");
  add_amount(*command, "--budget", request.budget_dollars,
             {dollars_in, "DOLLARS", "a number of dollars above 0"}, "The most to pay");
  add_number(*command, "--max-instances", request.most_instances, 1U, most_instances,
             "In one mix; default 8");
  command->add_option("--region", request.region, "Consider no other")->type_name("NAME");
  command->add_flag("--spot", request.spot,
                    "Use SpotPrice, and leave out the types that have none");
  add_amount(*command, "--start-up", job.start_up_seconds, time_amount,
             "Billed time before the job runs; default 60s");
  add_amount(*command, "--billing-step", job.billing_step_seconds, time_amount,
             "Time is rounded up to this; default 1s");
  add_number(*command, "--passes", job.passes, std::uint64_t{1}, std::uint64_t{1'000'000'000},
             "Over the same items; default 1");
  add_amount(*command, "--item-bytes", job.item_bytes, size_amount,
             "For input that must be shipped from one instance; default 0");
  add_amount(*command, "--pass-bytes", job.pass_bytes, size_amount,
             "Side data and results of each pass; default 0");
  add_amount(*command, "--link", job.link_bytes_per_second,
             {bytes_per_second_in, "RATE", "a rate above 0, such as 1GB/s"},
             "Between instances; default 1GB/s");
  command->add_option("-o,--output", request.page_file, "Also write a page with a plot")
      ->type_name("HTML");
  return command;
}

CLI::App* add_each(CLI::App& app, EachRequest& request) {
  CLI::App* command = app.add_subcommand(
      "each", "Run a command once for each file, on all devices, alone or under mpirun");
  command->footer(
      "The command follows '--', and each {} in it stands for the file or the line:\n"
      "  yoke each videos/ -- ./upscale {} --into 4k/");
  CLI::Option* paths =
      command->add_option("PATH", request.paths, "Files, or folders for the files below them");
  command->add_option("--lines", request.lines_file, "Take an item from each line of this file")
      ->type_name("FILE")
      ->excludes(paths);
  add_number(*command, "--cpus", request.cores, 1U, most_copies,
             "Give each call this many cores, and no GPU");
  return command;
}

void check_each(const EachRequest& request) {
  const auto has_mark = [](const std::string& word) {
    return word.find("{}") != std::string::npos;
  };
  if (request.command.empty()) throw CLI::ValidationError("each needs a command, after '--'");
  if (request.paths.empty() && !request.lines_file)
    throw CLI::ValidationError("each needs files, or --lines FILE");
  if (std::ranges::none_of(request.command, has_mark))
    throw CLI::ValidationError("the command has no {}, so every call would be the same");
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& args) {
  CommandLine line;
  std::optional<double> noise;
  CLI::App app("Runs MapReduce jobs on unequal GPUs and CPUs.", "yoke");
  app.set_version_flag("--version", "yoke " YOKE_VERSION);
  app.footer(
      "Every command takes --yoke-config FILE, --yoke-set KEY=VALUE and --yoke-report FILE.");
  CLI::App* bench =
      app.add_subcommand("bench", "Run a scenario, alone or under mpirun, and print its checksum");
  bench->add_option("FILE", line.file, "A config with a [workload] table")->required();
  const CLI::App* devices =
      app.add_subcommand("devices", "List the devices that a run would use, alone or under mpirun");
  app.add_subcommand("run",
                     "Start a program under mpirun, so that it survives the loss of a worker");
  CLI::App* simulate = add_simulation(
      app, "simulate", "Run a scenario, or replay a report, in virtual time", line, noise, 0);
  add_number(*simulate, "--seed", line.seed, std::uint64_t{0},
             std::numeric_limits<std::uint64_t>::max(), "Of the noise; default 1");
  CLI::App* tune = add_simulation(
      app, "tune", "Compare policies in the simulator, and give the best as a config", line, noise,
      tuning_noise);
  add_number(*tune, "--seeds", line.seeds, 1U, most_seeds, "Runs of each setting; default 3");
  tune->add_option("-o,--output", line.output, "Write the config here, and not under the table")
      ->type_name("CONFIG");
  CLI::App* report = app.add_subcommand("report", "Make a web page of a run's report, or of two");
  report->add_option("REPORT", line.files, "What --yoke-report wrote")->required()->expected(1, 2);
  report->add_option("-o,--output", line.output, "Write the page here, and not to stdout")
      ->type_name("HTML");
  const CLI::App* doctor =
      app.add_subcommand("doctor", "Check every node and say how to fix it, alone or under mpirun");
  CLI::App* config =
      app.add_subcommand("config", "Check configs, and print the settings that they lead to");
  config->add_option("FILE", line.files, "Of several, the later wins");
  CLI::App* new_project = app.add_subcommand("new", "Write a small project that builds a job");
  new_project->add_option("NAME", line.file, "Of its folder and its program")->required();
  app.require_subcommand(0, 1);
  const std::map<const CLI::App*, Command> commands{{add_advise(app, line.advice), Command::advise},
                                                    {add_replay(app, line.replay), Command::replay},
                                                    {bench, Command::bench},
                                                    {config, Command::config},
                                                    {devices, Command::devices},
                                                    {doctor, Command::doctor},
                                                    {add_each(app, line.each), Command::each},
                                                    {new_project, Command::new_project},
                                                    {report, Command::report},
                                                    {simulate, Command::simulate},
                                                    {tune, Command::tune}};

  try {
    auto own_end = args.end();
    if (!args.empty() && args.front() == "each") own_end = std::ranges::find(args, "--");
    if (own_end != args.end()) line.each.command = {own_end + 1, args.end()};
    std::vector<std::string> reversed(std::make_reverse_iterator(own_end), args.rend());
    app.parse(reversed);
    if (app.got_subcommand("each")) check_each(line.each);
    if (app.got_subcommand("run")) throw CLI::ValidationError("run must come first");
    if (app.get_subcommands().empty()) throw CLI::ValidationError("a command is needed");
    line.command = commands.at(app.get_subcommands().front());
    line.noise = noise.value_or(tune->parsed() ? tuning_noise : 0);
  } catch (const CLI::CallForHelp&) {
    line.command = Command::answer;
    line.text = app.help();
  } catch (const CLI::CallForVersion& version) {
    line.command = Command::answer;
    line.text = std::string(version.what()) + '\n';
  } catch (const CLI::ParseError& error) {
    line.text = std::string(error.what()) + "; see yoke --help";
  }
  return line;
}

}  // namespace yoke::tools
