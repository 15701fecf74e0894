#include "backends/cuda/gpu_tiles.hpp"

#include <deque>
#include <optional>
#include <utility>

#include "backends/cuda/own_kernels.hpp"
#include "base/type_names.hpp"
#include "config/settings.hpp"
#include "steps/tiles/tile_work.hpp"

namespace yoke::detail {
namespace {

constexpr std::chrono::microseconds tile_poll_period{20};

/// Uploads, layers and downloads each have a stream, so each runs in order, and all three at once.
class GpuTiles final : public StageExecutor, private TileExecutor {
 public:
  GpuTiles(GpuState& state, const GpuDevice& device, const Stage& stage, std::uint32_t lane_count)
      : state_(state),
        gpu_(state.gpu),
        work_(stage, state.tile_meter,
              {DeviceKind::cuda, gpu_.memory.budget().limit_bytes(), lane_count}) {
    for (std::size_t i = 0; i < work_.pass().program.steps.size(); ++i) {
      if (const JobType* code = work_.pass().code_of(i)) set_up(*code, device);
    }

    if (work_.pass().fixed_bytes() == 0) return;
    fixed_ = {gpu_.memory, gpu_.memory.allocate_closely(work_.pass().fixed_bytes())};
    std::byte* next = fixed_.as();
    for (const HostBatch& side : *stage.sides()) {
      const Buffer& bytes = side.columns.front().data;
      gpu_.upload(next, bytes);
      memory_.sides.push_back(std::exchange(next, next + aligned_for_tiles(bytes.size())));
    }
    memory_.sums = next;
  }
  GpuTiles(const GpuTiles&) = delete;
  GpuTiles& operator=(const GpuTiles&) = delete;
  ~GpuTiles() override {
    for (const Stream* stream : {&uploads_, &layers_, &downloads_}) stream->drain();
  }

  void use_streams(std::uint32_t) override {}
  std::uint64_t most_batch_bytes() const override { return unlimited_bytes; }

  std::optional<OwnBatch> cut(SegmentId segment, ItemRange unstarted) override {
    next_ = work_.may_start(segment) ? work_.cutter().next(unstarted) : std::nullopt;
    return next_ ? OwnBatch{next_->bands.size(), work_.cutter().slots()} : OwnBatch{};
  }

  void start(LaneId lane, const BatchOrder& batch) override {
    if (layout_version_ != work_.cutter().layout_version()) lay_out();
    Slot& slot = slots_[index_of(lane)];
    slot.segment = batch.segment;
    slot.tile = *next_;
    if (work_.start(slot.segment, slot.tile))
      layers_.zero(memory_.sums, work_.pass().sums().device_bytes());

    const TimePoint start = Clock::now();
    work_.read_inputs(slot.tile, slot.on_host.data());
    slot.read_seconds = seconds_between(start, Clock::now());
    slot.upload.time(uploads_, [&] {
      for (const auto [offset, bytes] : work_.transfers(slot.tile, TileArray::Role::input))
        gpu_.enqueue_upload(uploads_, slot.on_device + offset, slot.on_host.data() + offset, bytes);
    });
    slot.upload.ended.hold(layers_);
    memory_.slot = slot.on_device;
    slot.compute.time(layers_, [&] { work_.compute(slot.tile, memory_, *this); });
    slot.compute.ended.hold(downloads_);
    slot.download.time(downloads_, [&] {
      for (const auto [offset, bytes] : work_.transfers(slot.tile, TileArray::Role::output))
        gpu_.enqueue_download(downloads_, slot.on_host.data() + offset, slot.on_device + offset,
                              bytes);
    });
  }

  LaneStatus poll(LaneId lane) override {
    Slot& slot = slots_[index_of(lane)];
    if (!slot.download.ended.reached())
      return {LaneStatus::running, Clock::now() + tile_poll_period};
    const TimePoint arrived = Clock::now();
    work_.keep_outputs(slot.segment, slot.tile, slot.on_host.data());
    const TimePoint end = Clock::now();
    const BatchTimes times{slot.read_seconds, slot.upload.seconds(), slot.compute.seconds(),
                           slot.download.seconds() + seconds_between(arrived, end)};
    work_.cutter().finish(slot.tile, times);
    return {LaneStatus::done, end, 0, {.times = times}};
  }

  std::uint64_t keys_in(SegmentId) const override { return 0; }
  void add_usage(TaskUsage& usage) const override { usage.note(state_.tile_meter); }

  SegmentOutput seal(SegmentId segment) override {
    if (!work_.has_sums_of(segment)) return work_.seal(segment, {});
    return work_.seal(segment, gpu_.download(memory_.sums, work_.pass().sums().row_bytes()));
  }

 private:
  struct Phase {
    Event began{Event::timed};
    Event ended{Event::timed};

    void time(const Stream& stream, const auto& enqueue) const {
      began.record(stream);
      enqueue();
      ended.record(stream);
    }
    double seconds() const { return ended.seconds_since(began); }
  };

  struct Slot {
    Slot(std::byte* device, Allocator& pinned) : on_device(device), on_host(pinned) {}

    std::byte* on_device;
    Buffer on_host;
    Phase upload;
    Phase compute;
    Phase download;
    SegmentId segment{};
    Tile tile;
    double read_seconds = 0;
  };

  void set_up(const JobType& code, const GpuDevice& device) {
    if (code.layer.set_up == nullptr) return;
    const std::type_index type(*code.layer.state);
    if (!state_.layer_states.contains(type)) {
      std::shared_ptr<void> made;
      call_blocking("setting a layer up", [&] { made = code.layer.set_up(device); });
      state_.layer_states.emplace(type, std::move(made));
    }
    if (!state_.layer_states.at(type))
      throw DeviceUnfit("the setup of layer " + short_name(*code.job) + " declined it");
  }

  /// No tile is in flight.
  void lay_out() {
    const TileCutter& cutter = work_.cutter();
    const TileLayout& layout = cutter.layout();
    slots_.clear();
    spare_ = {};
    spare_bytes_ = 0;
    tiles_ = {};
    tiles_ = {gpu_.memory, gpu_.memory.allocate_closely(layout.bytes(cutter.slots()))};
    memory_.work = tiles_.as();
    for (std::uint32_t slot = 0; slot < cutter.slots(); ++slot) {
      slots_.emplace_back(tiles_.as() + layout.bytes(slot), gpu_.pinned)
          .on_host.resize(layout.slot_bytes);
    }
    layout_version_ = cutter.layout_version();
  }

  std::span<std::byte> spare(std::size_t bytes) override {
    if (bytes > work_.spare_bytes()) return {};
    if (bytes > spare_bytes_) {
      layers_.wait();  // for the work that uses the smaller block
      spare_ = {};
      spare_bytes_ = 0;
      const Allocation block = gpu_.memory.allocate_if_free(bytes);
      if (block.data == nullptr) return {};
      spare_ = {gpu_.memory, block};
      spare_bytes_ = block.bytes;
    }
    return {spare_.as(), bytes};
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    layers_.copy(to, from, bytes, cudaMemcpyDeviceToDevice);
  }

  void call(const JobType& code, TileCall& call) override {
    constexpr const char* action = "running a layer's map_tile";
    call.stream = layers_.get();
    if (code.layer.set_up != nullptr) call.state = state_.layer_states.at(*code.layer.state).get();
    try {
      code.layer.on_gpu(call);
    } catch (...) {
      // A library of the layer's may be the first to meet a broken GPU, which is not its fault.
      check_cuda(cudaDeviceSynchronize(), action);
      throw;
    }
    check_last_error(action);
  }

  GpuState& state_;
  Gpu& gpu_;
  TileWork work_;
  Stream uploads_;
  Stream layers_{OrderedWithDefaultStream{}};
  Stream downloads_;
  /// The side data and the sums; the work area and the slots.
  DeviceBuffer fixed_;
  DeviceBuffer tiles_;
  DeviceBuffer spare_;
  std::size_t spare_bytes_ = 0;
  TileMemory memory_;
  /// By lane.
  std::deque<Slot> slots_;
  std::uint64_t layout_version_ = 0;
  std::optional<Tile> next_;
};

}  // namespace

std::unique_ptr<StageExecutor> open_gpu_tiles(GpuState& state, const GpuDevice& device,
                                              const Stage& stage, std::uint32_t lane_count) {
  return std::make_unique<GpuTiles>(state, device, stage, lane_count);
}

}  // namespace yoke::detail
