#include "rank/program.hpp"

#include <yoke/comm/local_transport.hpp>
#include <yoke/comm/mpi_transport.hpp>
#include <yoke/comm/nccl_log.hpp>

#include "base/console.hpp"
#include "base/crash_watch.hpp"
#include "base/process_limits.hpp"
#include "driver/globals/twin.hpp"
#include "job/registry.hpp"
#include "rank/dump_signal.hpp"
#include "rank/rank_loop.hpp"
#include "rank/run_master.hpp"
#include "rank/slurm.hpp"
#include "rank/worker_output.hpp"

namespace yoke::detail {
namespace {

int run_worker(Transport& transport, const Program& program) {
  RankLoop loop(transport);
  if (program.provide) program.provide(loop.parts());
  const std::optional<int> refused = join_cluster(
      loop.messenger(), loop.heartbeats(), program.command_line.front(), loop.device_opener());
  const int exit_code = refused ? *refused : loop.serve({});
  if (!loop.close()) throw RankLost("rank 0 did not shut down");
  return exit_code;
}

/// Set if this process is alone in MPI though a launcher started several, each of which would then
/// run the whole job.
std::optional<std::string> why_stranded(const Transport& transport) {
  if (transport.rank_count() > 1) return std::nullopt;
  if (const std::uint32_t tasks = slurm_task_count(); tasks > 1) {
    return fmt::format(
        "Slurm started {} tasks, but this one on {} is alone in MPI, so each would run the whole "
        "job; use mpirun or srun --mpi=pmix, or set SLURM_STEP_NUM_TASKS=1 in each task if they "
        "are meant to be separate runs",
        tasks, host_name());
  }
  if (launched_rank_count() <= 1) return std::nullopt;
  return fmt::format(
      "the launcher started {} ranks, but this one on {} is alone in MPI, so each would run the "
      "whole job; use the mpirun of the MPI library that this program loads",
      launched_rank_count(), host_name());
}

/// Fails as a bad config does, so that the report is written and MPI is shut down.
Program refusing(Program program, const std::string& cause) {
  program.configure = [cause](const Options&) -> Settings { throw InputError(cause); };
  return program;
}

}  // namespace

int run_rank(Transport& transport, const Program& program) {
  const CrashWatch watch(host_name(), index_of(transport.rank()), program.command_line);
  try {
    return transport.rank() == master_rank ? run_master(transport, program)
                                           : run_worker(transport, program);
  } catch (const GivenUpOn&) {
    transport.leave();
  } catch (...) {
    print_notice(fmt::format("{} rank {}: {}", host_name(), index_of(transport.rank()),
                             Failure::current().message));
    transport.abort(1);
  }
  return 1;
}

int run_program(const Program& program) {
  if (gpu_backend() != nullptr) keep_nccl_log_off_stdout();
  fit_malloc_arenas_to_ulimit();
  listen_for_dump_signal();
  std::unique_ptr<Transport> transport;
  try {
    transport =
        launched_with_peers() ? make_mpi_transport() : std::move(make_local_transports(1)[0]);
    widen_default_binding();
  } catch (...) {
    print_notice(Failure::current().message);
    return 1;
  }
  std::optional<WorkerOutput> output;
  if (transport->rank() != master_rank) {
    output.emplace(
        fmt::format("[{} rank {}] ", printable(host_name()), index_of(transport->rank())));
    discard_input_from_srun();
  }
  const std::optional<std::string> stranded = why_stranded(*transport);
  return run_rank(*transport, stranded ? refusing(program, *stranded) : program);
}

int run_main(int argc, const char* const* argv, const Driver& driver) {
  std::vector<std::string> command_line(argv, argv + argc);
  if (command_line.empty()) command_line.emplace_back("a program with no name");
  Program program{std::move(command_line), driver};
  if (launched_as_first_of_peers()) program.twin = Twin::fork();
  return run_program(program);
}

}  // namespace yoke::detail
