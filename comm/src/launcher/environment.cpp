#include "launcher/environment.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string>
#include <tuple>

#include <unistd.h>

#include <yoke/comm/mpi_transport.hpp>
#include <yoke/comm/run_marks.hpp>

namespace yoke::detail {
namespace {

std::optional<std::uint32_t> environment_number(const char* name) {
  const std::string_view text = environment(name);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::uint32_t launched_rank_count() {
  return environment_number("OMPI_COMM_WORLD_SIZE")
      .value_or(environment_number("PMI_SIZE").value_or(1));
}

bool launched_with_peers() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (!environment(name).empty()) return environment(name) != "1";
  }
  // srun sets PMIx's variables for a lone task too, and for a shell whose other tasks never start.
  if (!environment("SLURM_STEP_NUM_TASKS").empty() && slurm_task_count() == 1) return false;
  return !environment("PMIX_RANK").empty();
}

bool launched_as_first_of_peers() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"}) {
    if (const auto rank = environment_number(name)) return *rank == 0 && launched_with_peers();
  }
  return false;
}

std::uint32_t slurm_task_count() {
  // mpirun starts its daemons with srun, and its ranks inherit the variables of that step.
  if (!environment("OMPI_COMM_WORLD_SIZE").empty() || environment("PMI_SIZE") == "1") return 1;
  const bool first_task = environment_number("SLURM_PROCID").value_or(0) == 0;
  // Under `srun --pty bash`, only the first task has a terminal to type a command at.
  if (first_task && !environment("SLURM_PTY_PORT").empty()) return 1;
  if (const auto tasks = environment_number("SLURM_STEP_NUM_TASKS")) return std::max(*tasks, 1U);

  // A batch script and salloc's shell have SLURM_NTASKS too, but no step or one of the last ids.
  constexpr std::uint32_t first_special_step = 0xfffffff0;
  const bool in_step =
      environment_number("SLURM_STEP_ID").value_or(first_special_step) < first_special_step;
  return in_step || !first_task ? std::max(environment_number("SLURM_NTASKS").value_or(1), 1U) : 1;
}

bool under_yoke_run() { return !environment(run_mark_variable).empty(); }

bool job_ends_with_rank_0() {
  return under_yoke_run() || environment("YOKE_JOB_ENDS_WITH_RANK_0") == "1";
}

bool launcher_bears_losses() {
  const auto is_on = [](const char* name) {
    return environment(name) == "1" || environment(name) == "true";
  };
  return under_yoke_run() || is_on("OMPI_MCA_orte_enable_recovery") ||
         is_on("OMPI_MCA_mpi_ft_enable");
}

void tell_yoke_run(std::string_view what) {
  if (!under_yoke_run()) return;
  const std::string line = std::string(environment(run_mark_variable)).append(what) + '\n';
  // Not through stdio, where a worker's lines get a prefix.
  std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace yoke::detail
