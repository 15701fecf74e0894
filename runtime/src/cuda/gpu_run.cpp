#include "cuda/gpu_run.hpp"

#include <limits>
#include <map>
#include <optional>

#include "cuda/kernels.hpp"
#include "cuda/own_kernels.hpp"
#include "job/keeper.hpp"

namespace yoke::detail {
namespace {

/// Long enough to run a link at full speed; with its slack it fits a block of 8 MiB.
constexpr std::uint64_t usual_batch_bytes = std::uint64_t{7} << 20;
/// Wide items may take more, so that a batch still has a thread for most of the device.
constexpr std::uint64_t largest_batch_bytes = 8 * usual_batch_bytes;
/// A lane needs many times its input: for extents, emits, and the rounding of each.
constexpr std::uint64_t lane_bytes_per_input_byte = 64;
constexpr std::uint64_t emit_bytes_per_input_byte = 16;
/// What a cache leaves to lanes and segments. Those that need more evict blocks.
constexpr std::uint64_t most_working_bytes = std::uint64_t{2} << 30;
constexpr std::chrono::microseconds poll_period{20};

unsigned resident_map_blocks(const Gpu& gpu, const Stage& stage) {
  if (stage.plan.needs.host_only) throw DeviceUnfit("this job needs the host");
  if (stage.type.backend == nullptr) throw DeviceUnfit("nvcc did not build this job");
  if (stage.type.cuda == nullptr) throw DeviceUnfit("this job has no map_batch for GPUs");
  if (stage.type.cuda->map == nullptr) return gpu.resident_blocks();
  int blocks = 0;
  const cudaError_t status = stage.type.cuda->occupancy(stage.plan.shape, &blocks);
  if (lacks_kernel_image(status)) throw DeviceUnfit("this job was not built for its architecture");
  check_cuda(status, "loading the job's kernel");
  return gpu.resident_blocks(static_cast<unsigned>(std::max(blocks, 1)));
}

class GpuRun final : public StageRun {
 public:
  GpuRun(GpuState& state, SeatId seat, const GpuDevice& device, const Stage& stage)
      : state_(state),
        seat_(state.seat(seat)),
        gpu_(state.gpu),
        stage_(stage),
        map_blocks_(resident_map_blocks(gpu_, stage)),
        room_bytes_(stage.require_memory(gpu_.memory.budget().limit_bytes())),
        flights_(seat_.lanes.size()) {
    state.cells = {};
    state.cells_of = {};
    const std::uint64_t working_bytes = stage.type.form == JobForm::keyed
                                            ? room_bytes_ / 2
                                            : std::min(room_bytes_ / 4, most_working_bytes);
    state.cache.begin_stage(stage.plan, room_bytes_ - working_bytes +
                                            stage.others_bytes(gpu_.memory.budget().limit_bytes()));
    setup_ = set_up_job(state, stage, device);
    for (const DeviceBatch& side : setup_->sides) side_rows_.push_back(side.rows());
    if (stage.others_bytes(gpu_.memory.budget().limit_bytes()) > 0) {
      share_ = std::make_shared<MemoryBudget>(room_bytes_ + stage.cell_bytes());
      // What they kept from the last job here would count against no share.
      for (Lane& lane : seat_.lanes) lane.free_device_memory();
    }
    ++gpu_.open_runs;
  }
  GpuRun(const GpuRun&) = delete;
  GpuRun& operator=(const GpuRun&) = delete;
  ~GpuRun() override {
    for (Lane& lane : seat_.lanes) {
      lane.drain();
      lane.input().close();
    }
    gpu_.control.drain();
    seat_.lanes_in_use = 0;
    --gpu_.open_runs;
  }

  void use_streams(std::uint32_t streams) override { streams_ = streams; }
  std::uint64_t most_batch_bytes() const override {
    return std::min(largest_batch_bytes, room_bytes_ / (streams_ * lane_bytes_per_input_byte));
  }

  void start(LaneId id, const BatchOrder& batch) override {
    const MemoryPool::Charging charging(gpu_.memory, share_);
    Lane& lane = seat_.lanes[index_of(id)];
    Flight& flight = flights_[index_of(id)].emplace(Flight{batch, room_for(batch.range)});
    seat_.lanes_in_use = streams_;
    for (std::size_t i = streams_; i < flights_.size(); ++i) {
      if (flights_[i]) seat_.lanes_in_use = i + 1;
    }
    flight.started = last_start_ = Clock::now();
    try {
      enqueue(lane, flight);
      lane.input().remember();
    } catch (const OutOfDeviceMemory&) {
      lane.stream().wait();
      lane.input().close();
      lane.free_device_memory();
      // The pool reclaims these only when the device is full, and not when a share is.
      for (std::size_t i = seat_.lanes_in_use; i < seat_.lanes.size(); ++i)
        seat_.lanes[i].free_device_memory();
      flight.segment = nullptr;
    }
    last_start_end_ = Clock::now();
  }

  LaneStatus poll(LaneId id) override {
    const MemoryPool::Charging charging(gpu_.memory, share_);
    Lane& lane = seat_.lanes[index_of(id)];
    const LaneStatus status = advance(lane, *flights_[index_of(id)]);
    if (status.state != LaneStatus::running) {
      flights_[index_of(id)].reset();
      lane.input().close();
    }
    return status;
  }

  std::uint64_t keys_in(SegmentId id) const override {
    const auto found = segments_.find(id);
    if (found == segments_.end()) return 0;
    const Segment& open = found->second;
    return open.on_gpu->keys() + (open.on_host ? open.on_host->keys() : 0);
  }

  std::optional<std::uint64_t> peak_bytes() const override {
    if (!share_) return std::nullopt;
    return share_->peak_bytes() + stage_.plan.side_bytes() + stage_.plan.needs.reserve_bytes;
  }

  SegmentOutput seal(SegmentId id, bool may_hold) override {
    Segment& sealed = segment(id);
    SegmentOutput output;
    if (may_hold && stage_.output() == OutputKind::cells && state_.cells_of != stage_.plan.job) {
      state_.cells = sealed.on_gpu->take_cells();
      state_.cells_of = stage_.plan.job;
      state_.cell_bytes = stage_.cell_bytes();
      output = std::move(sealed.on_gpu->output());
      output.cells_held = true;
    } else if (may_hold &&
               state_.held_keys.hold(stage_, id, sealed.on_gpu->table_keys(), room_bytes_)) {
      output = std::move(sealed.on_gpu->output());
      output.tables.held = true;
    } else {
      output = sealed.on_gpu->seal();
    }
    if (sealed.on_host) output.absorb(std::move(*sealed.on_host).seal(), stage_.type.reducer);
    segments_.erase(id);
    return output;
  }

 private:
  struct Segment {
    std::unique_ptr<GpuSegment> on_gpu;
    /// For what a job's `map_batch` emits on the host.
    std::optional<Accumulator> on_host{};
  };
  struct Flight {
    BatchOrder batch;
    EmitRoom room;
    TimePoint started{};
    /// Null if the batch found no memory, and nothing of it is enqueued.
    GpuSegment* segment = nullptr;
    std::uint32_t generation = 0;
    HostBatch host_rows{};
    MapNews news{};
    /// Set once its kernels have run.
    std::optional<BatchRecord> record{};
  };

  bool has_own_kernels() const { return stage_.type.cuda->map == nullptr; }

  void enqueue(Lane& lane, Flight& flight) {
    lane.input().open(stage_, flight.batch.range, has_own_kernels());
    lane.begin(stage_);
    Segment& open = segment(flight.batch.segment);
    flight.segment = open.on_gpu.get();
    flight.generation = flight.segment->generation();
    if (!has_own_kernels()) {
      lane.prepare_emits(flight.room, *flight.segment);
      return lane.enqueue_map(stage_, side_rows_.data(), map_blocks_);
    }
    // Asked for inside the call, the upload would wait for the kernels of the batch before.
    if (job_wants_items_) lane.input().on_device();
    flight.host_rows.reset(stage_.type.output.size());
    OwnKernelBatch call(lane, stage_,
                        {flight.room, *flight.segment, open.on_host, flight.host_rows});
    call.enqueue(side_rows_.data(), setup_->state.get());
    job_wants_items_ = call.asked_for_items();
    flight.news = std::move(call.news);
  }

  LaneStatus advance(Lane& lane, Flight& flight) {
    if (flight.segment == nullptr) return {LaneStatus::run_smaller, Clock::now()};
    if (!lane.idle()) return {LaneStatus::running, Clock::now() + poll_period};

    const Keeper keeper(stage_, flight.segment->output());
    const BatchStatus& status = lane.status();
    const EmitRoom used = EmitRoom::used_by(status);
    if (flight.record) {
      flight.record->times.download_seconds = lane.seconds();
      flight.host_rows = lane.output().copy();
    } else {
      stage_.check(status.fault);
      if (has_own_kernels()) {
        const std::uint64_t emit_bytes = used.bytes(stage_.type);
        fixed_emit_bytes_ = std::min(fixed_emit_bytes_.value_or(emit_bytes), emit_bytes);
      }
      fixed_scratch_bytes_ = std::min(fixed_scratch_bytes_, lane.scratch_bytes());
      if (const auto retry = make_room(flight, status, used)) return {*retry, Clock::now()};
      lane.add_news(flight.news);
      keeper.note(lane.input().shape().bad_rows);
      keeper.note(std::move(flight.news));
      flight.record = lane.input().record();
      flight.record->times.compute_seconds = lane.seconds();
      if (lane.enqueue_download()) return {LaneStatus::running, Clock::now()};
    }
    if (!flight.host_rows.columns.empty() && flight.host_rows.rows() > 0) {
      keeper.keep_emitted(flight.batch.range.begin, std::move(flight.host_rows), sorter_);
    }
    return {LaneStatus::done, end_of(flight, *flight.record), weight_of(lane, used),
            *flight.record};
  }

  /// A batch that is found done just after a later one was enqueued most likely ended meanwhile.
  /// Were it charged that time, a slow `map_batch` would make every other task look free, and hide
  /// its fixed cost from the scheduler.
  TimePoint end_of(const Flight& flight, const BatchRecord& record) const {
    const TimePoint now = Clock::now();
    if (flight.started == last_start_ ||
        4 * (now - last_start_end_) > last_start_end_ - last_start_)
      return now;
    const BatchTimes& times = record.times;
    const double own_seconds =
        times.read_seconds + times.upload_seconds + times.compute_seconds + times.download_seconds;
    return std::clamp(seconds_after(flight.started, own_seconds), last_start_, now);
  }

  Segment& segment(SegmentId id) {
    if (!segments_.contains(id)) {
      segments_.emplace(
          id, Segment{open_gpu_segment(gpu_, seat_.kernels, stage_, map_blocks_, room_bytes_)});
    }
    return segments_.at(id);
  }

  std::uint64_t most_emit_bytes() const {
    return fixed_emit_bytes_.value_or(0) +
           emit_bytes_per_input_byte * std::min(usual_batch_bytes, most_batch_bytes());
  }

  /// Reaches most_batch_bytes() when the batch should grow no more.
  std::uint64_t weight_of(Lane& lane, const EmitRoom& used) const {
    const auto share = [](std::uint64_t part, std::uint64_t whole) {
      return static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
    };
    const std::uint64_t bytes = lane.input().shape().bytes();
    const std::uint64_t rows = lane.input().shape().rows() + lane.status().text_rows;
    const double fullness = std::max(
        {share(bytes, most_batch_bytes()),
         std::min(share(bytes, usual_batch_bytes),
                  share(rows, std::uint64_t{gpu_.resident_blocks(2)} * block_threads)),
         share(lane.scratch_bytes() - fixed_scratch_bytes_, 2 * most_emit_bytes()),
         // Half of the room for emits, so that a denser batch still fits.
         share(2 * (used.bytes(stage_.type) - fixed_emit_bytes_.value_or(0)), most_emit_bytes())});
    return clamp_items(fullness * static_cast<double>(most_batch_bytes()), 0,
                       EmitRoom::most_amount);
  }

  /// What a batch that overflowed was found to need. For any other, what the last one used for its
  /// size, with a margin.
  EmitRoom room_for(ItemRange range) {
    if (auto known = needed_.extract(range.begin)) return known.mapped();
    EmitRoom room = last_used_.scaled(1.5 * static_cast<double>(range.size()) / last_positions_);
    // A job's own kernels may emit as much for a small batch as for a large one.
    if (has_own_kernels()) room.raise_to(last_used_.scaled(1.5));
    room.entries += block_threads;
    const auto bytes = static_cast<double>(room.bytes(stage_.type));
    const auto most = static_cast<double>(most_emit_bytes());
    return bytes > most ? room.scaled(most / bytes) : room;
  }

  /// Grows what the batch filled, and says how it must be run again if it did not fit.
  std::optional<LaneStatus::State> make_room(const Flight& flight, const BatchStatus& status,
                                             const EmitRoom& used) {
    const ItemRange range = flight.batch.range;
    const GpuSegment::Room table = flight.generation == flight.segment->generation()
                                       ? flight.segment->make_room(status)
                                       : GpuSegment::Room::enough;
    last_used_ = used;
    last_positions_ = static_cast<double>(range.size());
    if (!flight.room.holds(used)) {
      const bool indexable = used.scaled(1).holds(used);
      if (!indexable || (range.size() > 1 && used.bytes(stage_.type) > most_emit_bytes())) {
        return LaneStatus::run_smaller;
      }
      needed_[range.begin] = used;
      return LaneStatus::run_again;
    }
    if (status.table_full == 0) return std::nullopt;
    needed_[range.begin] = used;
    return table == GpuSegment::Room::emptied ? LaneStatus::run_smaller : LaneStatus::run_again;
  }

  GpuState& state_;
  GpuSeat& seat_;
  Gpu& gpu_;
  const Stage& stage_;
  unsigned map_blocks_;
  std::uint64_t room_bytes_;
  /// Null unless the job has less than the whole device.
  std::shared_ptr<MemoryBudget> share_;
  std::shared_ptr<JobSetup> setup_;
  std::vector<RowsView> side_rows_;
  std::map<SegmentId, Segment> segments_;
  RowSorter sorter_ = state_.sorter.row_sorter();
  /// By lane.
  std::vector<std::optional<Flight>> flights_;
  std::uint32_t streams_ = 1;
  bool job_wants_items_ = false;
  /// Of the last call of start().
  TimePoint last_start_;
  TimePoint last_start_end_;

  /// The least that any batch has needed. Smaller batches would save none of it.
  std::optional<std::uint64_t> fixed_emit_bytes_;
  std::uint64_t fixed_scratch_bytes_ = std::numeric_limits<std::uint64_t>::max();
  EmitRoom last_used_{.entries = 1};
  double last_positions_ = 1;
  /// By the first position of a batch that is to run again.
  std::map<std::uint64_t, EmitRoom> needed_;
};

}  // namespace

std::unique_ptr<StageRun> open_gpu_run(GpuState& state, SeatId seat, const GpuDevice& device,
                                       const Stage& stage) {
  return std::make_unique<GpuRun>(state, seat, device, stage);
}

}  // namespace yoke::detail
