#include "rank/slurm.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <set>
#include <string_view>
#include <thread>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <yoke/comm/mpi_transport.hpp>

#include "node/host.hpp"

namespace yoke::detail {
namespace {

/// 0 if it is not set.
std::size_t slurm_number(const std::string& variable) {
  const char* const value = std::getenv(variable.c_str());
  const std::string_view text = value != nullptr ? value : "";
  std::size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool is_under_mpirun() { return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr; }

std::optional<std::string> unused_groups(const std::vector<std::string>& hosts) {
  const std::size_t groups = slurm_number("SLURM_HET_SIZE");
  const std::size_t used = std::set(hosts.begin(), hosts.end()).size();
  if (groups < 2 || used > slurm_number("SLURM_JOB_NUM_NODES_HET_GROUP_0")) return std::nullopt;
  if (!is_under_mpirun() && std::getenv("SLURM_STEP_NUM_TASKS") == nullptr) return std::nullopt;
  return fmt::format(
      "this Slurm job has {} groups of nodes, but {}; to use them all, start with srun --mpi=pmix "
      "--het-group=0-{}",
      groups, is_under_mpirun() ? "mpirun starts ranks on the first only" : "srun started only one",
      groups - 1);
}

std::optional<std::string> unused_cores(const std::vector<std::string>& hosts) {
  // With -c 1, the user has chosen so.
  if (is_under_mpirun() || std::getenv("SLURM_STEP_NUM_TASKS") == nullptr ||
      slurm_number("SLURM_CPUS_PER_TASK") == 1 || bound_core_count() != 1)
    return std::nullopt;
  const std::size_t cores = host_core_count();
  if (static_cast<std::size_t>(std::ranges::count(hosts, hosts.front())) >= cores)
    return std::nullopt;
  return fmt::format(
      "Slurm has bound rank 0 to one of the {} cores of {}; give srun itself --cpus-per-task, or "
      "--exclusive for whole nodes",
      cores, hosts.front());
}

}  // namespace

void discard_input_from_srun() {
  struct stat status{};
  if (slurm_task_count() == 1 || ::fstat(STDIN_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode))
    return;
  // It owns nothing, and stdin may never end.
  std::thread([] {
    std::array<char, std::size_t{64} << 10> piece{};
    while (const ssize_t count = ::read(STDIN_FILENO, piece.data(), piece.size())) {
      if (count < 0 && errno != EINTR) return;
    }
  }).detach();
}

std::vector<std::string> slurm_notices(const std::vector<std::string>& hosts) {
  std::vector<std::string> notices;
  for (const std::optional<std::string>& notice : {unused_groups(hosts), unused_cores(hosts)}) {
    if (notice) notices.push_back(*notice);
  }
  return notices;
}

}  // namespace yoke::detail
