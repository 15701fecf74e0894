#pragma once

// Kernels that merge a batch's log of (slot, entry) into the segment's states.
//
// A hot key would make every thread queue at one address. So each block keeps a small cache in
// shared memory: a line belongs to the first slot that asks for it, which a hot slot nearly always
// is, and the block merges that slot's entries before it touches global memory.

#include <cstddef>
#include <cstdint>

#include <yoke/cuda/atomic_merge.hpp>
#include <yoke/cuda/hash_table.hpp>

namespace yoke::detail {

template <class Payload>
struct CacheLine {
  std::uint32_t slot;
  Payload payload;
};

constexpr unsigned lines_for(std::size_t line_bytes) {
  unsigned lines = line_bytes <= 32 ? 512 : 32;
  while (lines > 1 && lines * line_bytes > most_shared_bytes) lines /= 2;
  return lines;
}

template <class Payload>
inline constexpr unsigned cache_lines = lines_for(sizeof(CacheLine<Payload>));

template <class Payload>
inline constexpr std::size_t cache_bytes = cache_lines<Payload> * sizeof(CacheLine<Payload>);

template <class Payload>
class SlotCache {
 public:
  __device__ explicit SlotCache(const Payload& empty) {
    for (unsigned i = threadIdx.x; i < cache_lines<Payload>; i += blockDim.x) {
      lines_[i] = {no_slot, empty};
    }
    __syncthreads();
  }

  /// The payload for `slot`, or null if other slots have all the lines that it may use.
  __device__ Payload* claim(std::uint32_t slot) const {
    constexpr std::uint32_t ways = 4;
    const std::uint32_t first = slot * 0x9e3779b1U >> 16;
    for (std::uint32_t way = 0; way < ways; ++way) {
      CacheLine<Payload>& line = lines_[(first + way) % cache_lines<Payload>];
      const std::uint32_t owner = atomicCAS(&line.slot, no_slot, slot);
      if (owner == no_slot || owner == slot) return &line.payload;
    }
    return nullptr;
  }

  template <class Flush>
  __device__ void flush(Flush flush_line) const {
    __syncthreads();
    for (unsigned i = threadIdx.x; i < cache_lines<Payload>; i += blockDim.x) {
      if (lines_[i].slot != no_slot) flush_line(lines_[i].slot, lines_[i].payload);
    }
  }

 private:
  CacheLine<Payload>* lines_ = shared_memory<CacheLine<Payload>>();
};

/// None if the batch overflowed: the host will run it again.
__device__ __forceinline__ std::uint32_t entries_to_apply(const BatchStatus* status,
                                                          const GpuLog& log) {
  const bool fits = status->table_full == 0 && status->emitted <= log.capacity;
  return fits ? static_cast<std::uint32_t>(status->emitted) : 0;
}

template <class Reduced, class Entry, class State = typename Reduced::State>
__global__ void __launch_bounds__(block_threads)
    apply_log(const BatchStatus* status, GpuLog log, State* states) {
  using Operator = typename Reduced::Operator;
  const std::uint32_t entries = entries_to_apply(status, log);
  const auto* logged = reinterpret_cast<const Entry*>(log.entries);
  // A small one is on its way while the cache is searched.
  using Loaded = std::conditional_t<sizeof(Entry) <= 64, const Entry, const Entry&>;

  const SlotCache<State> cache(Reduced::identity());
  for (std::uint32_t i = grid_thread(); i < entries; i += grid_threads()) {
    const std::uint32_t slot = log.slots[i];
    Loaded entry = logged[i];
    if (State* cached = cache.claim(slot)) {
      atomic_merge<Operator, Space::shared>(*cached, entry);
    } else {
      atomic_merge<Operator, Space::global>(states[slot], entry);
    }
  }
  cache.flush([&](std::uint32_t slot, const State& state) {
    atomic_merge<Operator, Space::global>(states[slot], state);
  });
}

/// Merges the chain that starts at `link` into its last entry, and returns that entry.
template <class Reduced, class State>
__device__ std::uint32_t merge_chain(const GpuLog& log, State* logged, std::uint32_t link) {
  std::uint32_t entry = link - 1;
  State merged = logged[entry];
  while (log.links[entry] != 0) {
    entry = log.links[entry] - 1;
    Reduced::merge(merged, logged[entry]);
  }
  logged[entry] = merged;
  return entry;
}

/// For states with no atomic merge: groups the log into one chain for each slot.
template <class Reduced, class State = typename Reduced::State>
__global__ void __launch_bounds__(block_threads)
    chain_log(const BatchStatus* status, GpuLog log, std::uint32_t* chains) {
  const std::uint32_t entries = entries_to_apply(status, log);
  auto* logged = reinterpret_cast<State*>(log.entries);

  const SlotCache<std::uint32_t> cache(0);
  for (std::uint32_t i = grid_thread(); i < entries; i += grid_threads()) {
    const std::uint32_t slot = log.slots[i];
    std::uint32_t* cached = cache.claim(slot);
    log.links[i] = atomicExch(cached != nullptr ? cached : &chains[slot], i + 1);
  }
  cache.flush([&](std::uint32_t slot, std::uint32_t link) {
    const std::uint32_t entry = merge_chain<Reduced>(log, logged, link);
    log.links[entry] = atomicExch(&chains[slot], entry + 1);
  });
}

/// Each chain has one last entry, whose thread merges the chain into the slot's state.
template <class Reduced, class State = typename Reduced::State>
__global__ void __launch_bounds__(block_threads)
    apply_chains(const BatchStatus* status, GpuLog log, std::uint32_t* chains, State* states) {
  const std::uint32_t entries = entries_to_apply(status, log);
  auto* logged = reinterpret_cast<State*>(log.entries);
  for (std::uint32_t i = grid_thread(); i < entries; i += grid_threads()) {
    if (log.links[i] != 0) continue;
    const std::uint32_t slot = log.slots[i];
    Reduced::merge(states[slot], logged[merge_chain<Reduced>(log, logged, chains[slot])]);
    chains[slot] = 0;
  }
}

}  // namespace yoke::detail
