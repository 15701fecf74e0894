#include "launch/mpirun.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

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

/// Open MPI 4 keeps the whole path of a file that it has copied.
constexpr const char* start_preloaded = R"(copy=$OMPI_FILE_LOCATION$1
shift
chmod u+x "$copy" && "$copy" "$@")";

// Open MPI 5.0 can preload no file, and gives stdin to only one rank. So one mpirun names the first
// rank of each host, and one more for each of those sends it the program. The run's ranks then move
// the copy into their mpirun's own folder, which that removes. $1 is the program's path.
constexpr const char* ship_script = R"(ranks=$({list} </dev/null) || exit
for rank in $(echo "$ranks" | sed -n 's/.*first=//p'); do
  {send} "$rank" <{program} >&2 || exit
done
exec "$@")";
constexpr const char* name_first_rank =
    R"([ "$OMPI_COMM_WORLD_LOCAL_RANK" != 0 ] || echo "first=$OMPI_COMM_WORLD_RANK")";
constexpr const char* name_staging_folder =
    R"(staged=${1%/*}; staged=$PMIX_SYSTEM_TMPDIR/${staged##*/}-$(uname -n)
)";
constexpr const char* receive_program =
    R"([ "$OMPI_COMM_WORLD_RANK" = "$3" ] || exit 0
rm -rf "$staged" && mkdir -m 700 "$staged" || exit 1
copy=$staged/${1##*/}
cat >"$copy" && chmod u+x "$copy" && [ $(wc -c <"$copy") = "$2" ] && exit
echo "yoke: $(uname -n): cannot copy the program into $staged" >&2
rm -rf "$staged"
exit 1)";
constexpr const char* start_staged = R"(mv -T "$staged" "$PMIX_SERVER_TMPDIR/shipped" 2>/dev/null
copy=$PMIX_SERVER_TMPDIR/shipped/${1##*/}
shift
"$copy" "$@")";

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

std::string shell_line(const Mpirun::Words& words) {
  std::string line;
  for (const std::string& word : words) line += detail::shell_word(word) + ' ';
  return line;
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
    shipping_ = version_ == 4 ? Shipping::preload : Shipping::through_stdin;
    program_.front() = link_to_ship(program_.front());
    if (shipping_ == Shipping::preload) append(options_, {"--preload-files", program_.front()});
  } else if (const auto found = find_program(program_.front()); found.parent_path() == ".") {
    program_.front() = found;
  }
}

Mpirun::Words Mpirun::command(const Words& placement) const {
  const std::string start = shipping_ == Shipping::none ? R"("$@")"
                            : shipping_ == Shipping::preload
                                ? start_preloaded
                                : std::string(name_staging_folder) + start_staged;
  Words run =
      shell_on(placement, options_,
               fmt::format(rank_script, fmt::arg("start", start),
                           fmt::arg("variable", detail::run_mark_variable),
                           fmt::arg("spawned", spawned_mark), fmt::arg("ended", ended_mark)),
               program_);
  if (shipping_ != Shipping::through_stdin) return run;

  const std::string& path = program_.front();
  const Words send = shell_on(placement, {}, std::string(name_staging_folder) + receive_program,
                              {path, std::to_string(std::filesystem::file_size(path))});
  const std::string script = fmt::format(
      ship_script, fmt::arg("list", shell_line(shell_on(placement, {}, name_first_rank, {}))),
      fmt::arg("send", shell_line({mpirun_}) + R"(--stdin "$rank" )" +
                           shell_line({send.begin() + 1, send.end()})),
      fmt::arg("program", detail::shell_word(path)));
  run.insert(run.begin(), {"/bin/sh", "-c", script, "yoke"});
  return run;
}

Mpirun::Words Mpirun::probe(const Words& placement) const {
  return shell_on(placement, {"-np", "1"}, shipping_ == Shipping::none ? find_program_script : ":",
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

/// mpirun splits a path at commas, and unpacks a file by the ending of its name.
std::string Mpirun::link_to_ship(const std::string& program) {
  const std::filesystem::path found = find_program(program);
  if (found.empty())
    throw InputError(fmt::format("cannot ship '{}': there is no such program here", program));
  std::string name = found.filename();
  std::ranges::replace_if(
      name, [](char byte) { return byte == ',' || byte == '.' || byte == ' '; }, '_');
  std::filesystem::create_symlink(std::filesystem::absolute(found), scratch_.path() / name);
  return scratch_.path() / name;
}

}  // namespace yoke::tools
