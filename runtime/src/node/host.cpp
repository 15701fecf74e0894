#include "node/host.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <string_view>

#include <fmt/core.h>
#include <unistd.h>

#include <yoke/comm/launch_policies.hpp>

#include "node/bitmap.hpp"
#include "node/topology.hpp"

namespace yoke::detail {
namespace {

/// How many objects of `type` have a part in this process's binding.
std::size_t bound_count(hwloc_obj_type_t type) {
  hwloc_topology* topology = Topology::of_this_node().handle();
  const Bitmap bound = empty_bitmap();
  if (hwloc_get_cpubind(topology, bound.get(), HWLOC_CPUBIND_PROCESS) != 0) return 0;
  std::size_t count = 0;
  for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_covering_cpuset_by_type(
                                          topology, bound.get(), type, object)) != nullptr;)
    ++count;
  return count;
}

bool user_chose(const LaunchPolicies& policies) {
  const std::string& binding = policies.binding;
  if (!binding.empty() && binding.find("IF-SUPPORTED") == std::string::npos) return true;
  // From --cpu-set, and from a rank file.
  if (policies.mapping.starts_with("PE-LIST") || policies.mapping.starts_with("BYUSER"))
    return true;
  // The qualifier pe=N shows only in its effect.
  return (binding.starts_with("CORE") && bound_count(HWLOC_OBJ_CORE) > 1) ||
         (binding.starts_with("HWTHREAD") && bound_count(HWLOC_OBJ_PU) > 1);
}

bool user_chose_binding() {
  if (const std::optional<LaunchPolicies> policies = launch_policies();
      policies && user_chose(*policies))
    return true;
  constexpr std::array settings{
      "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_list",
      "OMPI_MCA_hwloc_base_cpu_set",        "OMPI_MCA_orte_rankfile",
      "OMPI_MCA_rmaps_rank_file_path",      "PRTE_MCA_hwloc_default_binding_policy"};
  const char* mapping = std::getenv("OMPI_MCA_rmaps_base_mapping_policy");
  const std::string_view map_by = mapping != nullptr ? mapping : "";
  return std::ranges::any_of(settings,
                             [](const char* name) { return std::getenv(name) != nullptr; }) ||
         map_by.find("pe=") != std::string_view::npos ||
         map_by.find("PE=") != std::string_view::npos;
}

/// The nearest ancestor that is mpirun or its daemon. In a container it may be process 1.
std::optional<pid_t> launcher_process() {
  constexpr std::array<std::string_view, 5> launchers{"mpirun", "mpiexec", "orte", "prte", "prun"};
  for (pid_t process = ::getppid(); process > 0;) {
    std::string status;  // "PID (NAME) STATE PARENT ..."
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), status);
    const std::size_t name_end = status.rfind(')');
    if (name_end == std::string::npos) break;
    const std::string_view name = std::string_view(status).substr(status.find('(') + 1);
    if (std::ranges::any_of(launchers, [&](auto known) { return name.starts_with(known); })) {
      return process;
    }
    char state = 0;
    if (!(std::istringstream(status.substr(name_end + 1)) >> state >> process)) break;
  }
  return std::nullopt;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::uint64_t host_memory_bytes() {
  return static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

std::size_t bound_core_count() { return bound_count(HWLOC_OBJ_CORE); }

std::size_t host_core_count() {
  // The topology leaves out the cores that a cgroup forbids, so they are counted from the threads.
  hwloc_topology* topology = Topology::of_this_node().handle();
  const hwloc_obj* const core = hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, 0);
  const int threads_per_core = core != nullptr ? hwloc_bitmap_weight(core->complete_cpuset) : 1;
  return static_cast<std::size_t>(::sysconf(_SC_NPROCESSORS_ONLN) / std::max(threads_per_core, 1));
}

void widen_default_binding() {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr || user_chose_binding()) return;
  // The launcher's own cores, not all of the node's: it may run under taskset or a batch system.
  const std::optional<pid_t> launcher = launcher_process();
  if (!launcher) return;
  hwloc_topology* topology = Topology::of_this_node().handle();
  const Bitmap cores = empty_bitmap();
  if (hwloc_get_proc_cpubind(topology, *launcher, cores.get(), HWLOC_CPUBIND_PROCESS) == 0) {
    hwloc_set_cpubind(topology, cores.get(), HWLOC_CPUBIND_PROCESS);
  }
}

}  // namespace yoke::detail
