#include "support/local_cluster.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>
#include <thread>

#include <cuda_on_host/control.hpp>
#include <nlohmann/json.hpp>
#include <sys/prctl.h>

#include <yoke/comm/local_transport.hpp>

#include "rank/program.hpp"
#include "support/outage.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

RunResult read_report(const std::string& path) {
  const auto report = nlohmann::json::parse(std::ifstream(path));
  RunResult result;
  result.error = report.value("error", "");
  result.notices = report.value("notices", std::vector<std::string>{});
  for (const auto& job : report.at("jobs")) {
    result.jobs.push_back({job.at("name"),
                           job.at("items"),
                           {},
                           job.at("messages"),
                           job.at("bytes_moved"),
                           job.value("nccl_fallbacks", std::vector<std::string>{}),
                           job.value("resumed_items", std::uint64_t{0}),
                           job.value("rebuild", false),
                           job.value("gpu_fallbacks", std::vector<std::string>{})});
    for (const auto& device : job.at("devices")) {
      result.jobs.back().devices.push_back(
          {device.at("name"), device.at("kind"), device.at("rank"), device.at("items"),
           device.at("reduced_partitions"), device.value("sat_out", ""), device.at("tasks"),
           device.at("busy_seconds"), device.at("peak_memory_bytes")});
      ReportedDevice& read = result.jobs.back().devices.back();
      for (const auto& change : device.value("streams", nlohmann::json::array()))
        read.streams.push_back(change.at("count"));
      read.backed_up_items = device.at("backed_up_items");
      read.returned_items = device.at("returned_items");
      read.shipped_items = device.at("shipped_items");
      read.kept_bytes = device.value("kept_bytes", std::uint64_t{0});
      if (device.contains("operator_batches"))
        read.operator_batches = device.at("operator_batches");
      if (device.contains("cache")) read.cache = device.at("cache");
    }
  }
  return result;
}

}  // namespace

int rank_of_this_thread() {
  std::array<char, 16> name{};
  ::prctl(PR_GET_NAME, name.data());
  return std::stoi(name.data());
}

RunResult run_locally(const ClusterSpec& spec, const std::function<void(Cluster&)>& driver,
                      const std::function<void()>& prepare) {
  RunResult result = run_to_any_end(spec, driver, prepare);
  if (result.exit_code != 0) throw std::runtime_error("the run failed: " + result.error);
  return result;
}

RunResult run_to_failure(const ClusterSpec& spec, const std::function<void(Cluster&)>& driver,
                         const std::function<void()>& prepare) {
  RunResult result = run_to_any_end(spec, driver, prepare);
  if (result.exit_code == 0) throw std::runtime_error("the run succeeded, and should have failed");
  return result;
}

RunResult run_to_any_end(const ClusterSpec& spec, const std::function<void(Cluster&)>& driver,
                         const std::function<void()>& prepare) {
  using cuda_on_host::StreamMode;
  cuda_on_host::reset({.devices = spec.gpus,
                       .mode = spec.eager_streams ? StreamMode::eager : StreamMode::lazy,
                       .memory_bytes = std::size_t{256} << 20,
                       .shared_pci_id = spec.gpus_share_a_card,
                       .multiprocessors = spec.multiprocessors,
                       .kernel_timeout = spec.gpus_have_a_watchdog});
  if (prepare) prepare();

  const TempFolder folder;
  detail::Program program{{"test", "--yoke-report", folder.path_of("report.json")},
                          [&](Cluster& cluster) {
                            driver(cluster);
                            return 0;
                          }};
  program.command_line.push_back("--yoke-set=profiles.dir=" + folder.path_of("profiles"));
  program.command_line.emplace_back("--yoke-set=log.level=quiet");
  for (const std::string& setting : spec.settings)
    program.command_line.push_back("--yoke-set=" + setting);

  auto transports = detail::make_local_transports(spec.ranks);
  std::vector<int> exit_codes(spec.ranks);
  std::vector<std::jthread> ranks;
  ranks.reserve(spec.ranks);
  for (std::uint32_t rank = 0; rank < spec.ranks; ++rank) {
    if (spec.outage) transports[rank] = spec.outage->wrap(std::move(transports[rank]));
    ranks.emplace_back([&, rank] {
      // Every thread that the rank starts inherits this name.
      ::prctl(PR_SET_NAME, std::to_string(rank).c_str());
      try {
        exit_codes[rank] = detail::run_rank(*transports[rank], program);
      } catch (const RankEnded&) {
        exit_codes[rank] = 1;
      }
    });
  }
  ranks.clear();

  if (!spec.outage && std::ranges::count(exit_codes, exit_codes[0]) != spec.ranks) {
    throw std::logic_error("the ranks ended with different exit codes");
  }
  RunResult result = read_report(folder.path_of("report.json"));
  result.exit_code = exit_codes[0];
  return result;
}

}  // namespace yoke::test
