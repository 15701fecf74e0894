#include "launch/open_mpi.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include <fmt/core.h>
#include <unistd.h>

#include <yoke/api/error.hpp>

#include "launch/processes.hpp"

namespace yoke::tools {
namespace {

namespace fs = std::filesystem;

/// Which of Open MPI's message layers a run may use.
struct PmlChoice {
  /// The parameter `pml`: empty, a list such as "ucx,ob1", or the rest, as in "^ucx".
  std::string setting;
  bool is_on_command_line = false;
  bool is_ucx_installed = true;

  bool allows(std::string_view component) const {
    return setting.empty() ||
           (setting.find(component) != std::string::npos) != setting.starts_with('^');
  }
  /// Whether to use ob1 alone would override the setting. mpirun takes only one on its command
  /// line.
  bool wants_more_than_ob1() const {
    if (!setting.starts_with('^')) return !setting.empty() && setting != "ob1";
    return !allows("ob1") || (is_on_command_line && allows("ucx"));
  }
};

/// From the command line, or else from the ompi_info beside `mpirun`, which knows the site's files.
PmlChoice pml_choice(const std::string& mpirun, const std::vector<std::string>& options) {
  PmlChoice choice;
  if (const char* setting = std::getenv("OMPI_MCA_pml")) choice.setting = setting;
  std::error_code ignored;
  const fs::path tool = fs::canonical(find_program(mpirun), ignored).replace_filename("ompi_info");
  if (tool.is_absolute() && !find_program(tool).empty()) {
    const std::string info =
        output_of({tool, "--parsable", "--param", "pml", "all", "--level", "9"});
    constexpr std::string_view label = "mca:pml:base:param:pml:value:";
    if (const std::size_t at = info.find(label); at != std::string::npos) {
      std::getline(std::istringstream(info.substr(at + label.size())), choice.setting);
      choice.is_ucx_installed = info.find("mca:pml:ucx:") != std::string::npos;
    }
  }
  for (std::size_t i = 1; i + 1 < options.size(); ++i) {
    if (options[i] != "pml" || !options[i - 1].ends_with("mca")) continue;
    choice.setting = options[i + 1];
    choice.is_on_command_line = true;
  }
  return choice;
}

}  // namespace

int open_mpi_version(const std::string& mpirun) {
  const std::string answer = output_of({mpirun, "--version"});
  const std::string first_line = answer.substr(0, answer.find('\n'));
  int major = 0;
  if (const std::size_t name = first_line.find("(Open"); name != std::string::npos) {
    std::istringstream(first_line.substr(first_line.find(')', name) + 1)) >> major;
  }
  if (major < 4) {
    throw InputError(
        fmt::format("yoke run needs Open MPI 4 or later, but '{} --version' says '{}'; start the "
                    "program with that launcher itself",
                    mpirun, first_line));
  }
  return major;
}

fs::path find_program(const std::string& name) {
  const auto runs = [](const fs::path& path) {
    return fs::is_regular_file(path) && ::access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return runs(name) ? name : "";
  const char* const path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "") + ":.");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (const fs::path found = fs::path(folder.empty() ? "." : folder) / name; runs(found))
      return found;
  }
  return {};
}

std::vector<std::string> recovery_options(const std::string& mpirun, int version,
                                          const LaunchLine& line) {
  if (version == 4) return {"--enable-recovery"};
  // Open MPI 5's fault tolerance works only with ob1.
  if (line.keeps_ucx) return {};
  const PmlChoice pml = pml_choice(mpirun, line.mpirun_options);
  if (pml.wants_more_than_ob1()) {
    detail::print_notice(fmt::format(
        "Open MPI's pml is set to '{}', so a lost worker ends the run; --restarts starts it again, "
        "and --mca pml ob1 lets it go on",
        pml.setting));
    return {};
  }
  if (pml.is_ucx_installed && pml.allows("ucx")) {
    detail::print_notice(
        "UCX is off, since Open MPI 5 outlives a lost worker only without it; choose with "
        "--keep-ucx, or with --mca pml ob1");
  }
  if (pml.is_on_command_line) return {"--with-ft", "ulfm"};
  // Any setting outranks the ob1 that --with-ft implies, and with UCX the run would hang.
  return {"--with-ft", "ulfm", "--mca", "pml", "ob1"};
}

}  // namespace yoke::tools
