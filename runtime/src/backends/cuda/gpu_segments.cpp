#include "backends/cuda/gpu_segments.hpp"

#include <algorithm>

#include "backends/cuda/kernels.hpp"
#include "backends/cuda/key_list.hpp"
#include "backends/cuda/operators/key_runs.hpp"
#include "backends/cuda/states.hpp"

namespace yoke::detail {
namespace {

/// A dense job's cells, or a value job's state for each block.
class CellSegment final : public GpuSegment {
 public:
  CellSegment(Gpu& gpu, WorkOrder& kernels, const JobType& type, std::uint32_t count)
      : GpuSegment(fit_kernels_to_device(gpu, type)),
        gpu_(gpu),
        type_(type),
        states_(gpu, type, count) {
    kernels.next(gpu.control, [&] { states_.enqueue_reset(gpu, type, gpu.control); });
  }

  void bind(GpuSink& sink) const override {
    GpuSegment::bind(sink);
    states_.bind(sink);
  }

  void download() override {
    const ReducerOps& reducer = type_.reducer;
    Buffer& cells = output_.cells =
        gpu_.download(states_.data(), states_.count() * reducer.state_bytes);
    if (type_.form == JobForm::value) {
      for (std::size_t block = 1; block < states_.count(); ++block) {
        reducer.merge(cells.data(), cells.data() + block * reducer.state_bytes, 1);
      }
      cells.resize(reducer.state_bytes);
    }
  }

  std::shared_ptr<const DeviceBatch> take_cells() override {
    gpu_.control.wait();
    return DeviceBatch::of_one_row(gpu_, states_.take(),
                                   states_.count() * type_.reducer.state_bytes);
  }

 private:
  Gpu& gpu_;
  const JobType& type_;
  States states_;
};

/// A hash table. It grows while memory allows, and after that is emptied into runs when full.
class KeySegment final : public GpuSegment {
 public:
  KeySegment(GpuState& state, WorkOrder& kernels, const Stage& stage, std::uint64_t most_bytes)
      : GpuSegment(fit_kernels_to_device(state.gpu, stage.type)),
        state_(state),
        gpu_(state.gpu),
        kernels_(kernels),
        stage_(stage),
        most_bytes_(most_bytes),
        table_(gpu_, stage.type, first_size()) {
    reset();
  }

  void bind(GpuSink& sink) const override {
    GpuSegment::bind(sink);
    table_.states.bind(sink);
    sink.table = view_of(table_);
  }

  std::uint64_t keys() const override { return keys_; }

  Room make_room(const BatchStatus& status) override {
    keys_ = std::max<std::uint64_t>(keys_, status.table.keys);
    Size size = table_.size;
    const bool full = status.table_full != 0;
    const bool arena_full = status.table.arena_words > size.arena_words;
    if (2 * keys_ > size.slots || (full && !arena_full)) size.slots *= growth;
    if (arena_full || 2 * status.table.live_words > size.arena_words) size.arena_words *= growth;
    // Rebuilding at the same size clears out what lost races left in the arena.
    if (size == table_.size && 4 * status.table.arena_words <= 3 * size.arena_words)
      return Room::enough;

    ++generation_;
    if (size.slots <= most_slots && bytes_of(size) <= most_bytes_) {
      try {
        rebuild(size);
        return Room::rebuilt;
      } catch (const OutOfDeviceMemory&) {  // NOLINT(bugprone-empty-catch): emptied instead
      }
    }
    move_to_runs();
    reset();
    return Room::emptied;
  }

  DeviceKeys table_keys() override {
    kernels_.next(gpu_.control, [] {});  // behind the batches in flight
    return keys_of(gpu_, view_of(table_), table_.states.data(), stage_.type.reducer.state_bytes);
  }

 private:
  static constexpr std::uint64_t growth = 4;
  static constexpr std::uint64_t most_slots = std::uint64_t{1} << 30;

  struct Size {
    std::uint64_t slots;
    std::uint64_t arena_words;
    bool operator==(const Size&) const = default;
  };

  struct Table {
    Table(Gpu& gpu, const JobType& type, Size table_size)
        : size(table_size), states(gpu, type, static_cast<std::uint32_t>(size.slots)) {
      slots.reserve<Word>(gpu.memory, size.slots);
      arena.reserve<Word>(gpu.memory, size.arena_words);
      counters.reserve<TableCounters>(gpu.memory, 1);
    }

    Size size;
    States states;
    DeviceBuffer slots;
    DeviceBuffer arena;
    DeviceBuffer counters;
  };

  std::uint64_t bytes_of(Size size) const {
    return size.slots * (sizeof(Word) + sizeof(std::uint32_t) + stage_.type.reducer.state_bytes) +
           size.arena_words * sizeof(Word);
  }

  Size first_size() const {
    Size size{std::uint64_t{1} << 14, std::uint64_t{1} << 15};
    while (size.slots > 16 && growth * bytes_of(size) > most_bytes_) {
      size = {size.slots / 2, size.arena_words / 2};
    }
    return size;
  }

  static GpuTable view_of(const Table& table) {
    return table_view(table.slots.as<Word>(), table.size.slots, table.arena.as<Word>(),
                      table.size.arena_words, table.counters.as<TableCounters>());
  }

  void enqueue_clear(const Table& table) const {
    detail::enqueue_clear(view_of(table), gpu_.control);
    table.states.enqueue_reset(gpu_, stage_.type, gpu_.control);
  }

  void reset() {
    kernels_.next(gpu_.control, [&] { enqueue_clear(table_); });
  }

  void rebuild(Size size) {
    Table fresh(gpu_, stage_.type, size);
    kernels_.next(gpu_.control, [&] {
      enqueue_clear(fresh);
      rehash(view_of(table_), table_.states.data(), view_of(fresh), fresh.states.data(),
             static_cast<std::uint32_t>(stage_.type.reducer.state_bytes),
             Gpu::grid(table_.size.slots, gpu_.resident_blocks(), gpu_.control));
    });
    gpu_.control.wait();  // before the old table's memory goes to anything else
    table_ = std::move(fresh);
  }

  /// Keys of a batch that will run again may be among these, with identity states. That is
  /// harmless: the batch emits them again.
  void move_to_runs() {
    const DeviceKeys keys = table_keys();
    keys_ = 0;
    keep_keys(state_, keys, stage_, output_);
  }

  GpuState& state_;
  Gpu& gpu_;
  WorkOrder& kernels_;
  const Stage& stage_;
  std::uint64_t most_bytes_;
  Table table_;
  std::uint64_t keys_ = 0;
};

}  // namespace

GpuLimits fit_kernels_to_device(const Gpu& gpu, const JobType& type) {
  GpuLimits limits{most_shared_bytes, gpu.resident_blocks(1)};
  if (type.cuda->allow_shared_bytes == nullptr) return limits;
  constexpr const char* action = "asking for the size of shared memory";
  int device = 0;
  int bytes = 0;
  check_cuda(cudaGetDevice(&device), action);
  check_cuda(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
             action);
  // A GPU older than Volta has nothing to opt in to.
  if (static_cast<std::size_t>(bytes) <= most_shared_bytes) return limits;
  limits.shared_bytes = type.cuda->allow_shared_bytes(static_cast<std::uint32_t>(bytes));
  return limits;
}

std::unique_ptr<GpuSegment> open_gpu_segment(GpuState& state, WorkOrder& kernels,
                                             const Stage& stage, unsigned map_blocks,
                                             std::uint64_t room_bytes) {
  Gpu& gpu = state.gpu;
  switch (stage.type.form) {
    case JobForm::value:
      return std::make_unique<CellSegment>(
          gpu, kernels, stage.type,
          stage.type.cuda->states_by_block ? map_blocks : own_kernel_states);
    case JobForm::dense:
      return std::make_unique<CellSegment>(gpu, kernels, stage.type,
                                           static_cast<std::uint32_t>(stage.plan.shape().cells()));
    case JobForm::keyed:  // The rest is for the lanes, and for the old table while it grows.
      return std::make_unique<KeySegment>(state, kernels, stage, room_bytes / 3);
    case JobForm::transform:
      break;
  }
  return std::make_unique<GpuSegment>(fit_kernels_to_device(gpu, stage.type));
}

}  // namespace yoke::detail
