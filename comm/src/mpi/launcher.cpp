#include "launcher.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>

#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <yoke/comm/mpi_transport.hpp>
#include <yoke/comm/run_marks.hpp>

#include "pmix.hpp"
#include "site_settings.hpp"

namespace yoke::detail {
namespace {

constexpr std::chrono::seconds initialise_patience{120};

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<std::uint32_t> environment_number(const char* name) {
  const std::string_view text = environment(name);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Whether ob1 over shared memory is at hand, and nothing shows a wish for another layer.
bool is_ob1_open(const SiteSettings& site) {
  return site.allows("pml", "ob1") && site.allows("btl", "self") && site.allows("btl", "vader") &&
         site.allows("btl", "sm") && !site.picks("mtl") && !site.tunes("pml_ucx") &&
         !site.tunes("pml_cm") && !site.tunes("pml_ob1_priority") && !site.tunes("common_ucx");
}

/// Of the settings that neither the user nor the site has made.
void choose_open_settings() {
  const SiteSettings site;
  // The rank's loop sleeps when idle. Yielding inside MPI as well adds milliseconds on busy cores.
  if (site.leaves_open("mpi_yield_when_idle")) ::setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
  // On one node, probing for network fabrics only doubles the start-up time.
  const std::string_view ranks = environment("OMPI_COMM_WORLD_SIZE");
  if (!ranks.empty() && ranks == environment("OMPI_COMM_WORLD_LOCAL_SIZE") && is_ob1_open(site))
    ::setenv("OMPI_MCA_pml", "ob1", 0);
}

}  // namespace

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

bool acknowledge_failures() {
  // Looked up, since a program built against Open MPI 4 also runs with 5.
  const auto acknowledge =
      reinterpret_cast<int (*)(MPI_Comm)>(::dlsym(RTLD_DEFAULT, "MPIX_Comm_failure_ack"));
  return acknowledge != nullptr && acknowledge(MPI_COMM_WORLD) == MPI_SUCCESS;
}

void end_all_ranks_at_exit() {
  if (job_ends_with_rank_0()) return;
  ::on_exit(
      [](int exit_code, void*) {
        std::fflush(nullptr);
        // An abort may overtake output that the launcher has yet to pass on.
        std::this_thread::sleep_for(std::chrono::seconds(1));
        MPI_Abort(MPI_COMM_WORLD, exit_code);
      },
      nullptr);
}

void initialise_mpi() {
  int initialised = 0;
  MPI_Initialized(&initialised);
  if (initialised != 0) {
    throw std::runtime_error(
        "MPI is already initialised; call yoke::main once and not MPI_Init, or else use "
        "yoke::run_on");
  }

  choose_open_settings();
  std::promise<void> done;
  const std::jthread watchdog([waiting = done.get_future()] {
    if (waiting.wait_for(initialise_patience) == std::future_status::ready) return;
    std::fprintf(stderr, "yoke: MPI did not start in %d s; is every rank running this program?\n",
                 static_cast<int>(initialise_patience.count()));
    std::_Exit(1);
  });
  int provided = 0;
  const int status = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  if (status == MPI_SUCCESS) await_ranks_of_srun();
  done.set_value();
  if (status != MPI_SUCCESS || provided < MPI_THREAD_FUNNELED) {
    throw std::runtime_error("the MPI library could not start with support for threads");
  }
}

}  // namespace yoke::detail
