#pragma once

// Jobs with their types erased: what the compiled core knows of them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <typeinfo>
#include <vector>

#include <yoke/api/position.hpp>
#include <yoke/detail/data/host_batch.hpp>
#include <yoke/detail/job/map_news.hpp>

namespace yoke {
struct CpuDevice;
struct GpuDevice;
}  // namespace yoke

namespace yoke::detail {

enum class JobForm : std::uint8_t { value, dense, keyed, transform };

/// The states that a job reduces into: one for a value job, a grid for a dense one.
struct DenseShape {
  std::uint64_t keys = 1;
  std::uint64_t row_width = 1;

  YOKE_HD std::uint64_t cells() const { return keys * row_width; }
};

/// One batch to map. Column views lie in host memory; what they point to lies on the device.
struct MapInput {
  const void* job = nullptr;
  RowsView items;
  OriginsView origins;
  const RowsView* sides = nullptr;
  DenseShape shape;
};

class KeyTable;
class ExactBins;
struct Strides;

/// Keeps the rows that a transform emits within their memory.
class RowOutlet {
 public:
  virtual ~RowOutlet() = default;
  /// Call when a column is full. It may replace the batch's columns by ones that hold only what has
  /// been written of the current row.
  virtual void before_growing() = 0;
};

/// Where a CPU's emits go; the job's form says which member is set.
struct CpuSink {
  void* cells = nullptr;
  /// With `cells`, where they are ExactSum's.
  ExactBins* bins = nullptr;
  KeyTable* table = nullptr;
  HostBatch* output = nullptr;
  MapNews* news = nullptr;
  /// With `output`.
  RowOutlet* outlet = nullptr;
  /// For `map`: which rows to map. There is at least one.
  Strides* strides = nullptr;
};

/// A built-in reducer on numbers of 4 or 8 bytes, all of one type, which NCCL can apply too.
struct Arithmetic {
  enum Operator : std::uint8_t { none, sum, min, max };

  Operator operation = none;
  bool is_float = false;
  bool is_signed = false;
  bool is_wide = false;
};

struct ReducerOps {
  std::size_t state_bytes = 0;
  std::size_t state_alignment = 1;
  void (*fill_identity)(void* states, std::size_t count) = nullptr;
  /// `from` needs no alignment.
  void (*merge)(void* into, const void* from, std::size_t count) = nullptr;
  /// Writes one result: from one state, or from a row of them if the job has rows. Throws
  /// SumOverflow.
  void (*finish)(const void* states, std::size_t count, BatchWriter out) = nullptr;
  Arithmetic arithmetic{};
  /// Where a state is ExactSum's and no more, the size of a term.
  std::size_t exact_term_bytes = 0;
  /// The size of a state in checkpoints of formats 1 and 2, whose sums have their Values' types.
  /// A job's identity holds this size in every format.
  std::size_t narrow_state_bytes = 0;
  /// Converts such states, and is null where they are no different. Neither array needs alignment.
  void (*widen)(void* states, const void* narrow_states, std::size_t count) = nullptr;
};

/// Calls a job's `setup`. Returns its state, or null if it declines the device.
template <class Device>
using SetUp = std::shared_ptr<void> (*)(const void* job, const RowsView* sides, const Device&);

struct BatchCall;
class GroupCall;
struct CudaKernels;
class GpuBackend;
struct GpuLaunch;
struct NewCells;
struct PrepareCall;
struct TileCall;

/// The overloads of a layer's `map_tile`. Either may be null.
struct LayerCalls {
  void (*on_cpu)(const TileCall&) = nullptr;
  void (*on_gpu)(const TileCall&) = nullptr;
  /// Returns null to decline. Layers whose `state` is of one type share one.
  std::shared_ptr<void> (*set_up)(const GpuDevice&) = nullptr;
  const std::type_info* state = nullptr;
};

struct JobType {
  const std::type_info* job = nullptr;
  /// The job together with the types of its input and side data.
  const std::type_info* call = nullptr;
  JobForm form{};
  std::size_t job_bytes = 0;
  Schema key;
  /// Of the map's result. That of a keyed job is less its key.
  Schema output;
  ReducerOps reducer;
  /// One of these two, or neither for a job that runs only on GPUs.
  void (*map_on_cpu)(const MapInput&, const CpuSink&) = nullptr;
  void (*map_batch_on_cpu)(const BatchCall&) = nullptr;
  /// As `map_on_cpu`, but passes each item's emits on only once `map` has returned without failing.
  decltype(map_on_cpu) map_holding_emits = nullptr;
  /// With `map`: whether any code of it calls emit.fail. It may be read once main has begun.
  const bool* calls_fail = nullptr;
  SetUp<CpuDevice> set_up_cpu = nullptr;
  bool sets_up_gpus = false;
  /// For a job with `reduce_group`, whose map is a transform to keys and values.
  void (*reduce_group)(const void* job, GroupCall& call) = nullptr;
  Schema group_output;
  /// For the key function of a sort: adds each item's key, as bytes that compare as it does.
  void (*write_sort_keys)(const void* function, const RowsView& items, Column& keys) = nullptr;
  /// The same on a GPU, for items that are spelled out. Null if the function stays on the host.
  void (*enqueue_sort_keys)(const void* function, const ColumnView* items, const NewCells& keys,
                            const GpuLaunch& where) = nullptr;
  /// For a job's `prepare`, whose `output` is what that emits. `features` may be null.
  void (*prepare)(const PrepareCall&) = nullptr;
  void (*features)(const void* job, const RowsView& items, std::uint64_t row, double* to) = nullptr;
  /// For the code of a layer, which only a pass over tiles calls.
  LayerCalls layer;
  /// Both null unless nvcc built the job; `cuda` also if it has no map for GPUs.
  const CudaKernels* cuda = nullptr;
  const GpuBackend* backend = nullptr;
};

/// Called before main. A job that both compilers built is registered twice, and keeps its kernels.
bool register_job(JobType type);
/// Likewise, for a program that may have no job with a backend.
bool register_backend(const GpuBackend* backend);

enum class CpuLevel : std::uint8_t { baseline, avx2, avx512 };
CpuLevel cpu_level();

}  // namespace yoke::detail
