#include "doctor/command.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "doctor/line.hpp"
#include "output.hpp"
#include "tooling/basics.hpp"
#include "tooling/devices.hpp"
#include "tooling/ranks.hpp"

namespace yoke::tools {
namespace {

using namespace detail;
using Status = Finding::Status;

/// Starting CUDA on a node of many GPUs can take a minute.
constexpr double device_seconds = 300;

std::string hang_message() {
  return fmt::format("{} did not examine itself in {} s; its GPU driver or its spill folder hangs",
                     host_name(), device_seconds);
}

/// A rank's own part.
class Patient {
 public:
  explicit Patient(const Transport& transport) : transport_(transport) {}

  const Inventory& look(Settings settings) {
    settings_ = std::move(settings);
    settings_.emulated.clear();
    const Watchdog watchdog(device_seconds, hang_message());
    found_.inventory =
        take_inventory(settings_, transport_.rank(), transport_.rank_count(), found_.notices);
    return found_.inventory;
  }

  const Examination& try_out(const Share& share) {
    const Watchdog watchdog(device_seconds, hang_message());
    examine(settings_, share, found_);
    return found_;
  }

 private:
  const Transport& transport_;
  Settings settings_;
  Examination found_;
};

int serve(Transport& transport) {
  Line line(transport);
  Patient patient(transport);
  line.introduce();
  const double patience_seconds = 2 * device_seconds + transport.rank_count();
  while (true) {
    Word word = line.receive(master_rank, patience_seconds, "go on");
    if (const auto* shutdown = std::get_if<Shutdown>(&word)) return shutdown->exit_code;
    if (auto* settings = std::get_if<Settings>(&word)) {
      line.send(master_rank, patient.look(std::move(*settings)));
    } else if (const auto* share = std::get_if<Share>(&word)) {
      line.send(master_rank, patient.try_out(*share));
    } else {
      line.send(master_rank, Probe{});
    }
  }
}

std::vector<Node> examine_nodes(Line& line, const Transport& transport, const Settings& settings,
                                const std::vector<std::string>& hosts) {
  const std::uint32_t ranks = transport.rank_count();
  const auto answer = [&](std::uint32_t rank) {
    return line.receive(Rank{rank}, device_seconds, "examine itself");
  };
  Patient patient(transport);
  for (std::uint32_t rank = 1; rank < ranks; ++rank)
    line.send(Rank{rank}, settings.for_host(hosts[rank]));
  std::vector<Inventory> inventories{patient.look(settings.for_host(hosts[0]))};
  for (std::uint32_t rank = 1; rank < ranks; ++rank)
    inventories.push_back(std::get<Inventory>(answer(rank)));

  const std::vector<Share> shares = divide_nodes(inventories);
  for (std::uint32_t rank = 1; rank < ranks; ++rank) line.send(Rank{rank}, shares[rank]);
  std::vector<Node> nodes;
  std::vector<Rank> first_ranks;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    auto node = std::ranges::find(nodes, hosts[rank], &Node::host);
    if (node == nodes.end()) {
      node = nodes.insert(
          node, {.host = hosts[rank], .wanted_gpus = settings.for_host(hosts[rank]).min_host_gpus});
      first_ranks.push_back(Rank{rank});
    }
    node->ranks.push_back(rank == 0 ? patient.try_out(shares[0])
                                    : std::get<Examination>(answer(rank)));
  }
  for (std::size_t node = 1; node < nodes.size(); ++node)
    nodes[node].link = line.measure_link(first_ranks[node]);
  return nodes;
}

std::string findings_text(const std::vector<Finding>& findings, std::size_t node_count) {
  std::string text;
  const std::string* host = nullptr;
  for (const Finding& finding : findings) {
    if (host == nullptr || *host != finding.host)
      text += (finding.host.empty() ? "all nodes" : printable(finding.host)) + '\n';
    host = &finding.host;
    const char* status = finding.status == Status::ok        ? "ok"
                         : finding.status == Status::warning ? "warning"
                                                             : "problem";
    text += fmt::format("  {:8} {:8} {}\n", status, finding.check, printable(finding.text));
    if (!finding.fix.empty()) text += fmt::format("{:20}fix: {}\n", "", printable(finding.fix));
  }
  const auto count = [&](Status status, const char* noun) {
    const auto found = std::ranges::count(findings, status, &Finding::status);
    return count_text(static_cast<std::uint64_t>(found), noun);
  };
  return text + fmt::format("{}: {}, {}\n", count_text(node_count, "node"),
                            count(Status::problem, "problem"), count(Status::warning, "warning"));
}

int lead(Transport& transport, const Options& options) {
  Line line(transport);
  const std::vector<std::string> hosts = line.meet_ranks();
  int exit_code = 0;
  try {
    if (const std::uint32_t tasks = slurm_task_count(); tasks > 1 && hosts.size() == 1) {
      throw InputError(fmt::format(
          "Slurm started {} tasks, but this one is alone in MPI; use mpirun or srun --mpi=pmix",
          tasks));
    }
    const Settings settings = load_settings(options.config_files, options.assignments);
    if (!settings.emulated.empty())
      print_notice("the config has emulated devices, so a run would use none of what is checked");
    const std::vector<Node> nodes = examine_nodes(line, transport, settings, hosts);
    const std::vector<Finding> findings = diagnose(nodes, settings.min_gpus);
    print_output(findings_text(findings, nodes.size()), "the findings");
    if (std::ranges::count(findings, Status::problem, &Finding::status) > 0) exit_code = 1;
  } catch (const InputError& error) {
    print_notice(error.what());
    exit_code = 2;
  }
  for (std::uint32_t rank = 1; rank < hosts.size(); ++rank)
    line.send(Rank{rank}, Shutdown{exit_code});
  return exit_code;
}

}  // namespace

int run_doctor_command(const Options& options) {
  const std::unique_ptr<Transport> transport =
      launched_with_peers() ? make_mpi_transport() : std::move(make_local_transports(1)[0]);
  widen_default_binding();
  try {
    const int exit_code =
        transport->rank() == master_rank ? lead(*transport, options) : serve(*transport);
    if (!transport->close(std::chrono::seconds(30))) throw RankLost("a rank did not shut down");
    return exit_code;
  } catch (...) {
    const Failure failure = Failure::current();
    print_notice(failure.message);
    transport->abort(failure.exit_code());
    return failure.exit_code();
  }
}

}  // namespace yoke::tools
