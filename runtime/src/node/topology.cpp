#include "node/topology.hpp"

#include <algorithm>
#include <set>

#include <yoke/api/error.hpp>

#include "node/bitmap.hpp"

namespace yoke::detail {
namespace {

hwloc_topology_t new_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw Error("hwloc could not start");
  return topology;
}

std::vector<hwloc_obj_t> threads_in(hwloc_topology_t topology, hwloc_const_cpuset_t cores) {
  std::vector<hwloc_obj_t> threads;
  for (hwloc_obj_t thread = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); thread != nullptr;
       thread = thread->next_cousin) {
    if (hwloc_bitmap_isset(cores, thread->os_index) != 0) threads.push_back(thread);
  }
  return threads;
}

}  // namespace

Topology::Topology(bool pci_devices, const std::string& xml_path)
    : handle_(new_topology(), hwloc_topology_destroy) {
  // The x86 component would move this thread over every core in turn, and the pci component adds
  // only names to what Linux tells.
  for (const char* component : {"x86", "pci"}) {
    hwloc_topology_set_components(handle(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  // So that ranks in different cpusets number the physical cores alike.
  hwloc_topology_set_flags(handle(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_cache_types_filter(handle(), HWLOC_TYPE_FILTER_KEEP_NONE);
  if (pci_devices) {
    hwloc_topology_set_type_filter(handle(), HWLOC_OBJ_PCI_DEVICE,
                                   HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  }
  if ((!xml_path.empty() && hwloc_topology_set_xml(handle(), xml_path.c_str()) != 0) ||
      hwloc_topology_load(handle()) != 0) {
    throw Error("hwloc could not read " + (xml_path.empty() ? "this node's cores" : xml_path));
  }
}

const Topology& Topology::of_this_node() {
  static const Topology topology(false, "");
  return topology;
}

Topology Topology::with_pci_devices() { return {true, ""}; }

Topology Topology::from_xml(const std::string& path) { return {true, path}; }

std::vector<Core> Topology::allowed_cores() const {
  const Bitmap allowed = empty_bitmap();
  if (hwloc_get_cpubind(handle(), allowed.get(), HWLOC_CPUBIND_THREAD) != 0) {
    hwloc_bitmap_fill(allowed.get());
  }
  hwloc_bitmap_and(allowed.get(), allowed.get(), hwloc_topology_get_allowed_cpuset(handle()));

  std::vector<Core> cores;
  for (const hwloc_obj* thread : threads_in(handle(), allowed.get())) {
    const hwloc_obj* core = thread->parent;
    const hwloc_obj* first_sibling = core->type == HWLOC_OBJ_CORE ? core->first_child : thread;
    cores.push_back({CoreId{thread->os_index}, first_sibling->logical_index});
  }
  std::ranges::sort(cores, {}, &Core::id);
  return cores;
}

std::uint32_t Topology::thread_count() const {
  return static_cast<std::uint32_t>(
      threads_in(handle(), hwloc_topology_get_allowed_cpuset(handle())).size());
}

Place Topology::near(const std::string& pci_id, std::span<const Core> among) const {
  hwloc_obj* device = hwloc_get_pcidev_by_busidstring(handle(), pci_id.c_str());
  if (device == nullptr) return {};
  const hwloc_const_cpuset_t cores = hwloc_get_non_io_ancestor_obj(handle(), device)->cpuset;

  Place place;
  for (const Core& core : among) {
    if (hwloc_bitmap_isset(cores, static_cast<unsigned>(core.id)) != 0) {
      place.cores.push_back(core.id);
    }
  }
  // A core's first node is its ordinary memory. Any others are HBM, CXL or a GPU's own.
  std::set<int> nodes;
  for (const hwloc_obj* thread : threads_in(handle(), cores)) {
    nodes.insert(hwloc_bitmap_first(thread->nodeset));
  }
  if (nodes.size() == 1 && *nodes.begin() >= 0) place.memory = static_cast<NumaId>(*nodes.begin());
  return place;
}

}  // namespace yoke::detail
