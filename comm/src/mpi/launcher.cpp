#include "launcher.hpp"

#include <cstdio>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#include <dlfcn.h>
#include <mpi.h>

#include "launcher/pmix.hpp"
#include "site_settings.hpp"

namespace yoke::detail {
namespace {

constexpr std::chrono::seconds initialise_patience{120};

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
