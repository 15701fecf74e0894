#include "launch/mpirun.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>

#include <fmt/core.h>

#include "launch/open_mpi.hpp"
#include "tooling/basics.hpp"
#include "tooling/ranks.hpp"

namespace yoke::tools {
namespace {

/// The shell outlives a signal to its group in order to tell. Only the driver's output goes to
/// stdout.
constexpr const char* rank_script = R"(trap : INT TERM USR1 USR2
[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exec >&2
[ "$OMPI_COMM_WORLD_RANK" != 0 ] || echo "${{{variable}}}{spawned}" >&2
{start}
code=$?
host=$(uname -n)
line="${{{variable}}}{ended} $OMPI_COMM_WORLD_RANK $code $host"
[ "$OMPI_COMM_WORLD_RANK" != 0 ] || echo "$line"
echo "$line" >&2)";

constexpr const char* find_program_script =
    R"sh(case $1 in */*) [ -x "$1" ] ;; *) command -v "$1" >/dev/null ;; esac && exit
echo "it has no program '$1' to run from $PWD"
exit 1)sh";

std::string chosen_mpirun() {
  const char* const chosen = std::getenv("YOKE_MPIRUN");
  return chosen != nullptr && *chosen != '\0' ? chosen : "mpirun";
}

void append(Mpirun::Words& words, const Mpirun::Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

}  // namespace

Mpirun::Mpirun(const LaunchLine& line)
    : line_(line),
      mpirun_(chosen_mpirun()),
      version_(open_mpi_version(mpirun_)),
      program_(line.program) {
  std::random_device random;
  // It starts with a byte that text rarely has, so that little output waits to be told from it.
  mark_ = fmt::format("\x1eyoke{:08x}{:08x}", random(), random());
  ::setenv(detail::run_mark_variable, mark_.c_str(), 1);
  // A rank that ends must not wait for one that is lost.
  ::setenv("OMPI_MCA_async_mpi_finalize", "1", 0);

  options_ = recovery_options(mpirun_, version_, line);
  // Otherwise 5.0 holds unfinished lines back, and may then add them to the wrong stream.
  const auto sets_output = [](const std::string& option) { return option.starts_with("--output"); };
  if (version_ > 4 && std::ranges::none_of(line.mpirun_options, sets_output))
    append(options_, {"--output", ":raw"});
  if (const std::optional<detail::Terminal> terminal = detail::Terminal::find();
      terminal && !terminal->is_in_background())
    ::setenv(detail::terminal_variable, terminal->description().c_str(), 1);
  for (const char* variable :
       {detail::run_mark_variable, detail::terminal_variable, "YOKE_CONFIG", "NO_COLOR"}) {
    if (std::getenv(variable) != nullptr) append(options_, {"-x", variable});
  }

  if (line.ships) {
    append(options_, {"--preload-files", shipment_.emplace(program_.front(), version_).file()});
  } else if (const auto found = find_program(program_.front()); found.parent_path() == ".") {
    program_.front() = found;
  }
}

Mpirun::Words Mpirun::command(const Words& placement) const {
  const std::string start =
      shipment_ ? fmt::format(R"(shift; chmod u+x "{0}" && "{0}" "$@")", shipment_->copy())
                : R"("$@")";
  return shell_on(placement, options_,
                  fmt::format(rank_script, fmt::arg("start", start),
                              fmt::arg("variable", detail::run_mark_variable),
                              fmt::arg("spawned", spawned_mark), fmt::arg("ended", ended_mark)),
                  program_);
}

Mpirun::Words Mpirun::probe(const Words& placement) const {
  return shell_on(placement, {"-np", "1"}, shipment_ ? ":" : find_program_script,
                  {program_.front()});
}

Mpirun::Words Mpirun::shell_on(const Words& placement, const Words& options,
                               const std::string& script, const Words& arguments) const {
  Words words{mpirun_};
  append(words, options);
  append(words, line_.mpirun_options);
  append(words, placement);
  // mpirun would act on some arguments, such as ":" and "--mca", so they come quoted.
  append(words, {"/bin/sh", "-c", "eval \"set -- $*\"\n" + script, "yoke"});
  for (const std::string& word : arguments) words.push_back(detail::shell_quoted(word));
  return words;
}

}  // namespace yoke::tools
