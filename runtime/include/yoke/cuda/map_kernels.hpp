#pragma once

// The kernels that call a job's `map`, a thread to an item, and where their emits go.

#include <cstddef>
#include <cstdint>

#include <yoke/cuda/atomic_merge.hpp>
#include <yoke/cuda/hash_table.hpp>
#include <yoke/detail/job/emitter.hpp>

namespace yoke::detail {

/// Two blocks to a multiprocessor allow a `map` 128 registers. Left to choose, ptxas spills some to
/// fit more blocks.
inline constexpr int least_map_blocks = 2;

struct GpuSinkBase {
  const GpuSink& memory;

  __device__ void report(const MapFault& fault) const {
    if (fault.kind == MapFault::failed && memory.failed != nullptr) {
      const Word entry = atomicAdd(&memory.status->failed_items, Word{1});
      if (entry < memory.failed_capacity) memory.failed[entry] = fault;
      return;
    }
    MapFault& first = memory.status->fault;
    if (atomicCAS(&first.kind, std::uint32_t{MapFault::none}, fault.kind) != MapFault::none) return;
    first.number = fault.number;
    first.position = fault.position;
  }
  __device__ void count(std::uint32_t counter, std::uint64_t amount) const {
    atomicAdd(&memory.status->counters[counter], Word{amount});
  }
  __device__ void finish_row(std::uint32_t) const {}
};

template <class Job>
struct RegisterSink : GpuSinkBase {
  StateOfJob<Job> state;
  __device__ void add(const typename Job::Value& value) { ReductionOf<Job>::add(state, value); }
};

template <class Job, Space Where>
struct AtomicCellSink : GpuSinkBase {
  StateOfJob<Job>* cells;
  unsigned stride = 1;
  __device__ void add(std::uint64_t cell, const typename Job::Value& value) const {
    atomic_merge<typename ReductionOf<Job>::Operator, Where>(cells[cell * stride], value);
  }
  __device__ void add(const typename Job::Value& value) const { add(0, value); }
};

template <class Job>
struct LogSink : GpuSinkBase {
  template <class Key>
  __device__ void add(const Key& key, const typename Job::Value& value) const {
    // nvcc turns this into one atomic for each warp.
    const Word entry = atomicAdd(&memory.status->emitted, Word{1});
    if (entry >= memory.log.capacity) return;
    if constexpr (form_of<Job> == JobForm::keyed) {
      const std::uint32_t slot = find_or_insert(memory.table, key);
      if (slot == no_slot) atomicExch(&memory.status->table_full, 1U);
      memory.log.slots[entry] = slot;
    } else {
      memory.log.slots[entry] = static_cast<std::uint32_t>(key);
    }
    if constexpr (ReductionOf<Job>::atomic) {
      reinterpret_cast<typename Job::Value*>(memory.log.entries)[entry] = value;
    } else {
      reinterpret_cast<StateOfJob<Job>*>(memory.log.entries)[entry] =
          state_from<ReductionOf<Job>>(value);
    }
  }
};

/// Writes a transform's values in any order, with their places; the backend then sorts them.
template <class Job>
struct OutputSink : GpuSinkBase {
  std::uint32_t row = 0;
  std::uint32_t ordinal = 0;
  Word entry = 0;

  __device__ void add(const typename Job::Value& value) {
    entry = atomicAdd(&memory.status->emitted, Word{1});
    if (entry < memory.output.capacity) memory.output.places[entry] = {row, ordinal};
    ++ordinal;
    visit_columns<0>(value, *this);
  }

  template <class T>
  __device__ void operator()(std::size_t index, const T& part) const {
    const GpuOutputColumn& column = memory.output.columns[index];
    if constexpr (is_span<T>) {
      using Element = typename T::value_type;
      const Word bytes = part.size() * sizeof(Element);
      const Word begin = atomicAdd(&memory.status->heap_bytes[index], bytes);
      if (entry >= memory.output.capacity || begin + bytes > column.heap_capacity) return;
      auto* elements = reinterpret_cast<Element*>(column.heap + begin);
      for (std::size_t i = 0; i < part.size(); ++i) elements[i] = part[i];
      reinterpret_cast<Extent*>(column.entries)[entry] = {
          static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(begin + bytes)};
    } else if (entry < memory.output.capacity) {
      reinterpret_cast<T*>(column.entries)[entry] = part;
    }
  }

  __device__ void finish_row(std::uint32_t done) {
    memory.output.emits_by_row[done] = ordinal;
    row = done + grid_threads();
    ordinal = 0;
  }
};

/// Text is split on the device, so only the device knows how many rows it has.
template <class Bound, class Sink>
__device__ __forceinline__ void map_grid_rows(const Bound& bound, Sink& sink) {
  const std::uint32_t rows = bound.rows() + sink.memory.status->text_rows;
  for (std::uint32_t row = grid_thread(); row < rows; row += grid_threads()) {
    bound.map(row, sink);
    sink.finish_row(row);
  }
}

/// Each thread reduces in registers, and each block into a state of its own, with no atomics.
template <class Bound>
__global__ void __launch_bounds__(block_threads, least_map_blocks)
    map_to_value(Bound bound, GpuSink memory) {
  using Reduced = ReductionOf<typename Bound::Job>;
  using State = typename Reduced::State;
  RegisterSink<typename Bound::Job> sink{{memory}, Reduced::identity()};
  map_grid_rows(bound, sink);

  const unsigned lane = threadIdx.x % warp_threads;
  for (unsigned distance = warp_threads / 2; distance > 0; distance /= 2) {
    const State other = shuffle_down(sink.state, distance);
    if (lane < distance) Reduced::merge(sink.state, other);
  }
  auto* by_warp = shared_memory<State>();
  if (lane == 0) by_warp[threadIdx.x / warp_threads] = sink.state;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < block_warps; ++warp) Reduced::merge(sink.state, by_warp[warp]);
  Reduced::merge(reinterpret_cast<State*>(memory.states)[blockIdx.x], sink.state);
}

/// A block keeps several copies of few cells, so that the lanes of a warp seldom meet at one.
YOKE_HD constexpr unsigned block_cell_copies(std::size_t cell_bytes) {
  constexpr std::size_t most_bytes = std::size_t{16} << 10;
  unsigned copies = warp_threads;
  while (copies > 1 && copies * cell_bytes > most_bytes) copies /= 2;
  return copies;
}

/// Dense keys that fit in shared memory: each block accumulates its own, and merges them once.
template <class Bound>
__global__ void __launch_bounds__(block_threads, least_map_blocks)
    map_to_block_cells(Bound bound, GpuSink memory) {
  using Reduced = ReductionOf<typename Bound::Job>;
  using State = typename Reduced::State;
  const auto cells = static_cast<unsigned>(bound.shape().cells());
  const unsigned copies = block_cell_copies(cells * sizeof(State));
  auto* block_cells = shared_memory<State>();
  for (unsigned i = threadIdx.x; i < cells * copies; i += blockDim.x)
    block_cells[i] = Reduced::identity();
  __syncthreads();

  // A cell's copies lie side by side, and so in different banks.
  AtomicCellSink<typename Bound::Job, Space::shared> sink{
      {memory}, block_cells + threadIdx.x % copies, copies};
  map_grid_rows(bound, sink);

  __syncthreads();
  auto* states = reinterpret_cast<State*>(memory.states);
  if constexpr (adds_in_memory<typename Bound::Job>) {
    for (unsigned i = threadIdx.x; i < cells * copies; i += blockDim.x) {
      atomic_merge<typename Reduced::Operator, Space::global>(states[i / copies], block_cells[i]);
    }
  } else {
    for (unsigned i = threadIdx.x; i < cells; i += blockDim.x) {
      State merged = Reduced::identity();
      for (unsigned copy = 0; copy < copies; ++copy)
        Reduced::merge(merged, block_cells[i * copies + copy]);
      atomic_merge<typename Reduced::Operator, Space::global>(states[i], merged);
    }
  }
}

template <class Bound>
__global__ void __launch_bounds__(block_threads, least_map_blocks)
    map_to_cells(Bound bound, GpuSink memory) {
  using Job = typename Bound::Job;
  AtomicCellSink<Job, Space::global> sink{{memory},
                                          reinterpret_cast<StateOfJob<Job>*>(memory.states)};
  map_grid_rows(bound, sink);
}

template <class Bound>
__global__ void __launch_bounds__(block_threads, least_map_blocks)
    map_to_log(Bound bound, GpuSink memory) {
  LogSink<typename Bound::Job> sink{{memory}};
  map_grid_rows(bound, sink);
}

template <class Bound>
__global__ void __launch_bounds__(block_threads, least_map_blocks)
    map_to_output(Bound bound, GpuSink memory) {
  OutputSink<typename Bound::Job> sink{{memory}, grid_thread()};
  map_grid_rows(bound, sink);
}

template <class Reduced, class State = typename Reduced::State>
__global__ void __launch_bounds__(block_threads) fill_identity(State* states, std::uint32_t count) {
  for (std::uint32_t i = grid_thread(); i < count; i += grid_threads()) {
    states[i] = Reduced::identity();
  }
}

}  // namespace yoke::detail
