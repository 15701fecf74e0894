#include "launch/launch_line.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

namespace yoke::tools {
namespace {

std::uint32_t restarts_in(const std::string& text) {
  std::uint32_t count = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc{} || stop != end)
    throw InputError(fmt::format("--restarts needs a whole number, not '{}'", text));
  return count;
}

/// mpirun takes a long option with one dash or two.
bool is_one_of(std::string_view option, std::initializer_list<std::string_view> names) {
  if (!option.starts_with('-')) return false;
  option.remove_prefix(option.starts_with("--") ? 2 : 1);
  return std::ranges::count(names, option) > 0;
}

void check_watch(const LaunchLine& line) {
  if (line.host_files.size() != 1 || !line.hosts.empty())
    throw InputError("--watch-hosts needs one --hostfile FILE to watch, and no --host");
  if (line.has_rank_file)
    throw InputError("--watch-hosts cannot move ranks that a rank file ties to their hosts");
}

}  // namespace

const char* const launch_help =
    R"(Start a program under mpirun, so that it survives the loss of a worker.
Usage: yoke run [OPTION...] [MPIRUN OPTION...] -- PROGRAM [ARG...]

  --restarts N   After a failed run, start again up to N times, without the hosts that are gone.
                 With checkpoint.dir set, that resumes
  --watch-hosts  When the file of --hostfile changes, save a checkpoint and go on with its hosts
  --ship         Copy PROGRAM to every node first
  --keep-ucx     Under Open MPI 5, keep UCX, and do without Open MPI's own fault tolerance

The exit code is rank 0's. YOKE_MPIRUN names another mpirun than the one on PATH.
)";

// CLI11 cannot pass on options of which it does not know how many values they take.
std::optional<LaunchLine> parse_launch_line(const std::vector<std::string>& args) {
  const auto divide = std::ranges::find(args, "--");
  LaunchLine line;
  std::vector<std::string> yoke_options;
  for (auto arg = args.begin(); arg != divide; ++arg) {
    const std::size_t equals = arg->find('=');
    const std::string name = arg->substr(0, equals);
    const auto value = [&] {
      if (equals != std::string::npos) return arg->substr(equals + 1);
      if (arg + 1 == divide) throw InputError(name + " needs a value");
      return *++arg;
    };
    const auto placed = [&] {
      line.placement.insert(line.placement.end(), {name, value()});
      return line.placement.back();
    };
    if (*arg == "--help" || *arg == "-h") return std::nullopt;
    if (name == "--restarts") {
      line.restarts = restarts_in(value());
    } else if (name.starts_with("--yoke-")) {
      yoke_options.push_back(name + '=' + value());
    } else if (*arg == "--ship") {
      line.ships = true;
    } else if (*arg == "--watch-hosts") {
      line.watches_hosts = true;
    } else if (name == "--watch-hosts") {
      throw InputError("--watch-hosts takes no value; name the file with --hostfile");
    } else if (*arg == "--keep-ucx") {
      line.keeps_ucx = true;
    } else if (is_one_of(name, {"H", "host"})) {
      line.hosts += (line.hosts.empty() ? "" : ",") + placed();
    } else if (is_one_of(name, {"hostfile", "machinefile"})) {
      line.host_files.push_back(placed());
    } else if (is_one_of(name, {"np", "n", "c"})) {
      line.rank_count = placed();
    } else if (*arg == ":") {
      throw InputError("yoke run starts one program on all ranks, so it takes no ':'");
    } else {
      line.has_rank_file |= is_one_of(name, {"rf", "rankfile"}) || arg->starts_with("rankfile:");
      line.mpirun_options.push_back(*arg);
    }
  }
  if (args.end() - divide < 2)
    throw InputError(
        "yoke run needs '--' and then a program, as in: yoke run -np 4 -- ./wordcount books/");
  line.program.assign(divide + 1, args.end());
  line.program.insert(line.program.begin() + 1, yoke_options.begin(), yoke_options.end());
  if (line.watches_hosts) check_watch(line);
  return line;
}

}  // namespace yoke::tools
