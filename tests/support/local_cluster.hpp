#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <yoke/api/cluster.hpp>

namespace yoke::test {

class Outage;

struct ClusterSpec {
  std::uint32_t ranks = 1;
  /// Each is given to --yoke-set.
  std::vector<std::string> settings{};
  /// Pretend GPUs, which the ranks divide.
  int gpus = 0;
  bool eager_streams = false;
  bool gpus_share_a_card = false;
  /// Cuts links while the ranks run.
  std::shared_ptr<Outage> outage{};
  /// Of each pretend GPU.
  int multiprocessors = 2;
  bool gpus_have_a_watchdog = false;
};

struct ReportedDevice {
  std::string name;
  std::string kind;
  std::uint32_t rank = 0;
  std::uint64_t items = 0;
  std::uint64_t reduced_partitions = 0;
  std::string sat_out;
  std::uint64_t tasks = 0;
  double busy_seconds = 0;
  std::uint64_t peak_memory_bytes = 0;
  std::vector<std::uint32_t> streams{};
  /// Of a cached input.
  std::map<std::string, std::uint64_t> cache{};
  std::uint64_t backed_up_items = 0;
  std::uint64_t returned_items = 0;
  std::uint64_t shipped_items = 0;
  std::uint64_t kept_bytes = 0;
  /// Under "gpu" and "host".
  std::map<std::string, std::uint64_t> operator_batches{};
};

struct ReportedJob {
  std::string name;
  std::uint64_t items = 0;
  std::vector<ReportedDevice> devices;
  std::uint64_t messages = 0;
  std::map<std::string, std::uint64_t> bytes_moved{};
  std::vector<std::string> nccl_fallbacks{};
  std::uint64_t resumed_items = 0;
  bool is_rebuild = false;
  std::vector<std::string> gpu_fallbacks{};
};

/// How a run ended, from its exit code and its report.
struct RunResult {
  int exit_code = 0;
  std::string error;
  std::vector<std::string> notices;
  std::vector<ReportedJob> jobs;
};

/// Runs `driver` on ranks that are threads of this process. `prepare` runs once the pretend GPUs
/// are reset, to plant faults in them. Throws if the run fails, which fails the test.
RunResult run_locally(const ClusterSpec& spec, const std::function<void(Cluster&)>& driver,
                      const std::function<void()>& prepare = {});

/// Like run_locally(), but throws if the run succeeds.
[[nodiscard]] RunResult run_to_failure(const ClusterSpec& spec,
                                       const std::function<void(Cluster&)>& driver,
                                       const std::function<void()>& prepare = {});

/// Like run_locally(), for a caller that checks how the run ended.
[[nodiscard]] RunResult run_to_any_end(const ClusterSpec& spec,
                                       const std::function<void(Cluster&)>& driver,
                                       const std::function<void()>& prepare = {});

/// For a job's code, under any of the above.
int rank_of_this_thread();

}  // namespace yoke::test
