#include "node/binding.hpp"

#include "node/bitmap.hpp"
#include "node/topology.hpp"

namespace yoke::detail {
namespace {

constexpr int memory_flags = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET;

hwloc_topology_t this_node() { return Topology::of_this_node().handle(); }

bool run_on(const std::vector<CoreId>& cores) {
  const Bitmap set(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!set) return false;
  for (const CoreId core : cores) hwloc_bitmap_set(set.get(), static_cast<unsigned>(core));
  return hwloc_set_cpubind(this_node(), set.get(), HWLOC_CPUBIND_THREAD) == 0;
}

bool prefer_memory(NumaId node) {
  if (hwloc_get_nbobjs_by_type(this_node(), HWLOC_OBJ_NUMANODE) < 2) return false;
  const Bitmap nodes = empty_bitmap();
  hwloc_membind_policy_t policy{};
  if (hwloc_get_membind(this_node(), nodes.get(), &policy, memory_flags) != 0 ||
      policy != HWLOC_MEMBIND_FIRSTTOUCH) {
    return false;
  }
  hwloc_bitmap_only(nodes.get(), static_cast<unsigned>(node));
  // Without HWLOC_MEMBIND_STRICT, Linux falls back on other nodes when this one is full.
  return hwloc_set_membind(this_node(), nodes.get(), HWLOC_MEMBIND_BIND, memory_flags) == 0;
}

}  // namespace

ScopedBinding::ScopedBinding(const Place& place) {
  for (const Core& core : Topology::of_this_node().allowed_cores()) {
    cores_before_.push_back(core.id);
  }
  const bool moved = !place.cores.empty() && place.cores != cores_before_ && run_on(place.cores);
  cores_ = moved ? place.cores : cores_before_;
  moved_memory_ = place.memory && prefer_memory(*place.memory);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the topology
ScopedBinding::~ScopedBinding() {
  if (cores_ != cores_before_) run_on(cores_before_);
  if (moved_memory_) {
    hwloc_set_membind(this_node(), hwloc_topology_get_topology_nodeset(this_node()),
                      HWLOC_MEMBIND_DEFAULT, memory_flags);
  }
}

}  // namespace yoke::detail
