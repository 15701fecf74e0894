#pragma once

// What passes between the compiled CUDA backend and the kernels that are built with each job.
// Every pointer in these structs is to device memory.

#include <cstddef>
#include <cstdint>

#include <yoke/api/batch.hpp>
#include <yoke/cuda/launch.hpp>

namespace yoke::detail {

/// The 64-bit type that CUDA's atomics take. It is not std::uint64_t.
using Word = unsigned long long;

inline constexpr unsigned block_threads = 256;
inline constexpr unsigned warp_threads = 32;
inline constexpr unsigned block_warps = block_threads / warp_threads;
inline constexpr std::size_t most_gpu_columns = 16;
/// Available to a block on every GPU, without opting in.
inline constexpr std::size_t most_shared_bytes = std::size_t{48} << 10;

struct TableCounters {
  Word keys;
  /// Runs past the arena's end when that is full.
  Word arena_words;
  /// Less the copies that threads wrote before they lost the race for a slot.
  Word live_words;
};

/// Zeroed before a batch and read back after it. Counters keep counting past their buffer's end,
/// so that the host learns how much room a retry needs.
struct BatchStatus {
  /// The items found in unsplit text.
  std::uint32_t text_rows;
  std::uint32_t table_full;
  /// Not 0 if a kernel called emit.position(). Apart from that, only a fault reads the origins.
  std::uint32_t asked_position;
  /// Not 0 if map_to_value or apply_chains came back from the reducer's `merge`.
  std::uint32_t merged;
  /// The calls of `map` that returned.
  Word mapped_rows;
  /// Entries appended to the log, or to a transform's output.
  Word emitted;
  /// A transform's further emits, which went straight to their item's row.
  Word emitted_by_row;
  Word heap_bytes[most_gpu_columns];
  TableCounters table;
  /// Whichever came first, of the faults that are not listed in GpuSink::failed.
  MapFault fault;
  FailMessage fault_message;
  Word failed_items;
  Word counters[counter_count];
};

/// The keys of a hash table; their states lie in GpuSink::states, by slot.
struct GpuTable {
  static constexpr int place_bits = 40;
  /// Fills the arena of an empty table. Each word is then written at most once.
  static constexpr unsigned char unwritten_byte = 0xa5;
  static constexpr Word unwritten_word = Word{0x0101010101010101} * unwritten_byte;

  /// 0, or 24 bits of the key's hash above the key's place in the arena.
  Word* slots;
  /// Each key as for_each_key_word() gives it. The word before it has the top half of its hash
  /// above its size in words.
  Word* arena;
  TableCounters* counters;
  Word arena_capacity;
  std::uint32_t slot_mask;
  /// A key's home slot is its hash shifted right by this.
  std::uint32_t home_shift;

  YOKE_HD static Word place_of(Word slot) { return slot & ((Word{1} << place_bits) - 1); }
};

/// Emits wait here until the whole batch is known to fit, so a batch applies whole or not at all.
struct GpuLog {
  std::uint32_t* slots;
  /// Values where states have an atomic merge, and otherwise states.
  std::byte* entries;
  /// For states with no atomic merge: 1 + the next entry for the same slot, or 0.
  std::uint32_t* links;
  Word capacity;
};

/// Which emit of which item a transform's log entry is.
struct EmitPlace {
  std::uint32_t row;
  std::uint32_t ordinal;
};

struct GpuOutputColumn {
  /// A value or an Extent for each entry: `capacity` in the order emitted, and after those
  /// `row_capacity` by row.
  std::byte* entries;
  std::byte* heap;
  Word heap_capacity;
};

struct GpuOutput {
  EmitPlace* places;
  std::uint32_t* emits_by_row;
  Word capacity;
  /// If the batch has no more items than this, the first emit of each goes straight to its row.
  Word row_capacity;
  GpuOutputColumn columns[most_gpu_columns];
};

/// What a job's kernels may use of the device.
struct GpuLimits {
  /// For one block. A multiprocessor has no more.
  std::uint32_t shared_bytes;
  std::uint32_t multiprocessors;

  /// `blocks`, or the fewer that the device holds at once if each has `bytes` of shared memory.
  unsigned resident(unsigned blocks, std::size_t bytes) const {
    constexpr std::size_t driver_bytes = 1024;  // CUDA keeps this much for each block.
    const std::size_t fitting =
        (shared_bytes + driver_bytes) / (bytes + driver_bytes) * multiprocessors;
    return fitting > 0 && fitting < blocks ? static_cast<unsigned>(fitting) : blocks;
  }
};

/// Where a GPU's emits go; the job's form says which members are set.
struct GpuSink {
  BatchStatus* status;
  /// By block for a value job, by cell for a dense one, and by slot for a keyed one.
  std::byte* states;
  /// For states with no atomic merge: 1 + the first log entry for each, and all 0 between batches.
  std::uint32_t* chains;
  GpuTable table;
  GpuLog log;
  GpuOutput output;
  /// Null unless items that call emit.fail are set aside.
  FailCall* failed;
  Word failed_capacity;
  /// Faults from this position on are not reported.
  Word faults_end = ~Word{0};
  /// Not 0 if `map` first runs on each item with no effect, to learn whether the item will fail.
  Word probes_items;
  GpuLimits limits;
};

/// One resident block of cached input. Its array of columns is in device memory too. Text must
/// have been split: its column has extents, which are also the origins' `text_extents`.
struct GpuBlock {
  RowsView items;
  OriginsView origins;
};

/// The blocks that one launch of a value, dense or keyed job's `map` covers. They share the sink's
/// status, whose `text_rows` must stay 0, and its log. Their rows may differ in number, and
/// together may pass 2^32.
///
/// Size the grid as for one batch with the sum of their rows: the rows are dealt to the grid in
/// tiles that run on from each block into the next.
struct GpuBlocks {
  const GpuBlock* first = nullptr;
  std::uint32_t count = 0;
};

/// A column that is being written, in device memory. Cells of unknown sizes take two passes.
struct NewCells {
  std::uint32_t rows = 0;
  /// Null in the first pass, which writes each cell's size to `offsets`.
  std::byte* data = nullptr;
  /// In the second, where each cell begins and where the last ends.
  Word* offsets = nullptr;
  /// Null if every cell has `row_bytes`.
  Extent* extents = nullptr;
  Word row_bytes = 0;
};

struct GpuLaunch {
  unsigned blocks = 1;
  cudaStream_t stream = nullptr;

  LaunchConfig config(std::size_t shared_bytes = 0) const {
    return {dim3(blocks), dim3(block_threads), shared_bytes, stream};
  }
};

/// A single reduced value has this many states where they are shared, as by a job's own kernels.
inline constexpr unsigned own_kernel_states = 64;

/// The backend's side of a call to `map_batch`.
class GpuBatchCore : public BatchCore {
 public:
  struct KernelOutput {
    GpuSink memory;
    OriginsView origins;
  };
  virtual KernelOutput for_kernel() = 0;
};

struct CudaKernels {
  bool atomic_states = false;
  /// Whether emits wait in a GpuLog.
  bool logs = false;
  std::size_t log_entry_bytes = 0;
  /// Whether a value job has a state for each block, rather than `own_kernel_states`.
  bool states_by_block = false;
  /// Whether a state has a `float` in it, whose rounding errors grow with the rows of one launch.
  bool float_states = false;
  /// The map kernel's blocks that fit on one multiprocessor of the current device. Fails where the
  /// program has no code for that device. Null without `map`.
  cudaError_t (*occupancy)(DenseShape shape, int* blocks) = nullptr;
  /// Lets the kernels have a block's `bytes` of shared memory on the current device, and returns
  /// what the job's own variables leave of them. Null if none can use more than
  /// `most_shared_bytes`.
  std::uint32_t (*allow_shared_bytes)(std::uint32_t bytes) = nullptr;
  void (*fill_identity)(std::byte* states, std::uint32_t count, GpuLaunch where) = nullptr;
  /// Maps `blocks` if there are any, and otherwise the input's items. With blocks, the input's
  /// items must be the host's view of one of them, which stands for the layout of all.
  void (*map)(const MapInput& input, GpuBlocks blocks, const GpuSink& sink,
              GpuLaunch where) = nullptr;
  /// In place of `map`. The call's core is a GpuBatchCore.
  void (*map_batch)(const BatchCall& call) = nullptr;
  SetUp<GpuDevice> set_up = nullptr;
  void (*apply_log)(const GpuSink& sink, GpuLaunch where) = nullptr;
  /// The same for a log whose entries are all states.
  void (*merge_log)(const GpuSink& sink, GpuLaunch where) = nullptr;
};

/// Referring to this is what links the backend into a program.
const GpuBackend& cuda_backend();

}  // namespace yoke::detail
