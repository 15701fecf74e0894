#include "backends/cuda/gpu_executor.hpp"

#include <map>
#include <optional>

#include <fmt/core.h>

#include "backends/cuda/batch_room.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/cuda/operators/key_runs.hpp"
#include "backends/cuda/own_kernels.hpp"
#include "backends/cuda/poll_timer.hpp"
#include "backends/cuda/rows_exit.hpp"
#include "job/emitted_rows.hpp"
#include "job/screening.hpp"
#include "job/segment_writer.hpp"

namespace yoke::detail {
namespace {

/// What a cache leaves to lanes and segments. Those that need more evict blocks.
constexpr std::uint64_t most_working_bytes = std::uint64_t{2} << 30;
/// A batch that is polled later than this after the time it asked for is dated by the GPU's clock.
constexpr std::chrono::microseconds most_poll_lateness{100};
/// Results this small are taken sooner than a reader could be woken for them.
constexpr std::uint64_t least_reader_result_bytes = std::uint64_t{64} << 10;

unsigned resident_map_blocks(const Gpu& gpu, const Stage& stage) {
  if (stage.plan.job.needs.host_only) throw DeviceUnfit("this job needs the host");
  if (stage.type.backend == nullptr) throw DeviceUnfit("nvcc did not build this job");
  if (stage.type.cuda == nullptr) throw DeviceUnfit("this job has no map_batch for GPUs");
  if (stage.type.cuda->map == nullptr) return gpu.resident_blocks();
  int blocks = 0;
  const cudaError_t status = stage.type.cuda->occupancy(stage.plan.shape(), &blocks);
  if (lacks_kernel_image(status)) throw DeviceUnfit("this job was not built for its architecture");
  check_cuda(status, "loading the job's kernel");
  return gpu.resident_blocks(static_cast<unsigned>(std::max(blocks, 1)));
}

class GpuExecutor final : public StageExecutor {
 public:
  GpuExecutor(GpuState& state, SeatId seat, const GpuDevice& device, const Stage& stage)
      : state_(state),
        seat_(state.seat(seat)),
        gpu_(state.gpu),
        stage_(stage),
        map_blocks_(resident_map_blocks(gpu_, stage)),
        room_bytes_(stage.require_memory(gpu_.memory.budget().limit_bytes())),
        room_(gpu_, stage, room_bytes_),
        flights_(seat_.lanes.size()) {
    const std::uint64_t working_bytes = stage.type.form == JobForm::keyed
                                            ? room_bytes_ / 2
                                            : std::min(room_bytes_ / 4, most_working_bytes);
    state.store.begin_stage(
        stage.plan.job.key, stage.plan.input.cache,
        room_bytes_ - working_bytes + stage.others_bytes(gpu_.memory.budget().limit_bytes()));
    setup_ = set_up_job(state, stage, device);
    for (const DeviceBatch& side : setup_->sides) side_rows_.push_back(side.rows());
    if (stage.others_bytes(gpu_.memory.budget().limit_bytes()) > 0) {
      share_ = std::make_shared<MemoryBudget>(room_bytes_ + stage.cell_bytes());
      // What they kept from the last job here would count against no share.
      for (Lane& lane : seat_.lanes) lane.free_device_memory();
    }
    // A GPU that packs any table checks that path now, while it has room.
    if (stage.output() == OutputKind::keys && state.paths.is_worth(false)) can_pack_keys(state);
    keeps_rows_ = stage.output() == OutputKind::rows && state.keeper.may_keep(stage);
    ++gpu_.open_runs;
  }
  GpuExecutor(const GpuExecutor&) = delete;
  GpuExecutor& operator=(const GpuExecutor&) = delete;
  ~GpuExecutor() override {
    seat_.close();
    gpu_.control.drain();
    --gpu_.open_runs;
  }

  void use_streams(std::uint32_t streams) override {
    streams_ = streams;
    room_.use_streams(streams);
  }
  std::uint64_t most_batch_bytes() const override { return room_.most_batch_bytes(); }

  std::optional<InputRules> input_rules() const override {
    InputRules rules{&gpu_.inputs, has_own_kernels(), job_wants_host_items_};
    if (has_own_kernels()) {
      rules.finish = spell_out;
    } else if (stage_.type.form != JobForm::transform && !stage_.type.cuda->float_states) {
      rules.may_join = may_share_launch;
    }
    return rules;
  }

  void start(LaneId id, const BatchOrder& batch) override {
    const MemoryPool::Charging charging(gpu_.memory, share_);
    Lane& lane = seat_.lanes[index_of(id)];
    Flight& flight = flights_[index_of(id)].emplace(
        Flight{batch.segment, batch.range, room_.for_emits(batch.range)});
    seat_.lanes_in_use = streams_;
    for (std::size_t i = streams_; i < flights_.size(); ++i) {
      if (flights_[i]) seat_.lanes_in_use = i + 1;
    }
    flight.started = last_start_ = Clock::now();
    try {
      lane.input().open(stage_, batch, {has_own_kernels(), job_wants_positions_});
      enqueue(lane, flight);
    } catch (const OutOfDeviceMemory&) {
      lane.stream().wait();
      lane.input().close();
      lane.free_device_memory();
      // The pool reclaims these only when the device is full, and not when a share is.
      for (std::size_t i = seat_.lanes_in_use; i < seat_.lanes.size(); ++i)
        seat_.lanes[i].free_device_memory();
      flight.segment = nullptr;
    }
    flight.enqueued = last_start_end_ = Clock::now();
  }

  LaneStatus poll(LaneId id) override {
    const MemoryPool::Charging charging(gpu_.memory, share_);
    Lane& lane = seat_.lanes[index_of(id)];
    LaneStatus status = advance(lane, *flights_[index_of(id)]);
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
    return share_->peak_bytes() + stage_.plan.job.side_bytes() +
           stage_.plan.job.needs.reserve_bytes;
  }

  void add_usage(TaskUsage& usage) const override { state_.paths.report(usage); }

  std::optional<ResultWork> begin_seal(const Task& task) override {
    GpuSegment& sealed = *segment(task.segment).on_gpu;
    if (stage_.plan.output.is_reduced_on(task.device)) {
      state_.keeper.keep_rows(stage_, 0, sealed.take_cells(), sealed.output());
    } else if (stage_.output() != OutputKind::keys) {
      sealed.download();
    } else if (const DeviceKeys keys = sealed.table_keys(); keys.live.keys > 0) {
      if (is_packed_on_gpu(state_, keys) || !is_downloaded_whole(keys, stage_)) {
        keep_keys(state_, keys, stage_, sealed.output());
        return std::nullopt;
      }
      const auto table = std::make_shared<const DownloadedKeys>(gpu_, keys);
      return leave_to_reader(sealed, table->bytes(), [this, table](SegmentOutput& made) {
        table->add_as_runs(stage_, made);
      });
    }
    return std::nullopt;
  }

  SegmentOutput seal(SegmentId id) override {
    Segment& sealed = segments_.at(id);
    SegmentOutput output = std::move(sealed.on_gpu->output());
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
    SegmentId segment_id;
    ItemRange range;
    EmitRoom room;
    TimePoint started{};
    /// Of its kernels, and later of each step that takes its rows.
    TimePoint enqueued{};
    std::optional<TimePoint> poll_at{};
    /// Null if the batch found no memory, and nothing of it is enqueued.
    GpuSegment* segment = nullptr;
    std::uint32_t generation = 0;
    /// A transform's rows: those that `map_batch` emitted on the host, or else the kernels'.
    std::shared_ptr<EmittedRows> host_rows{};
    std::unique_ptr<RowsExit> rows{};
    MapNews news{};
    /// Whether its kernels only find out which items fail.
    bool is_dry_run = false;
    /// Whether all its items have failed, so that its rows are dropped.
    bool is_set_aside = false;
    /// Set once its kernels have run.
    std::optional<BatchRecord> record{};
  };

  bool has_own_kernels() const { return stage_.type.cuda->map == nullptr; }

  bool screens_batches() const { return has_own_kernels() && stage_.plan.repeats_to_screen(); }

  void enqueue(Lane& lane, Flight& flight) {
    const auto passed = passed_dry_run_.find(flight.range.begin);
    flight.is_dry_run = screens_batches() && stage_.type.cuda->logs &&
                        (passed == passed_dry_run_.end() || passed->second != flight.range.end);
    lane.begin(stage_, flight.is_dry_run);
    Segment& open = segment(flight.segment_id);
    flight.segment = open.on_gpu.get();
    flight.generation = flight.segment->generation();
    if (!has_own_kernels()) {
      lane.prepare_emits(flight.room, *flight.segment);
      return lane.enqueue_map(stage_, side_rows_.data(), map_blocks_);
    }
    // Asked for inside the call, the upload would wait for the kernels of the batch before.
    if (job_wants_items_) lane.input().on_device();
    OwnKernelBatch call(lane, stage_,
                        {flight.room, *flight.segment, open.on_host, flight.host_rows});
    call.enqueue(side_rows_.data(), setup_->state.get());
    job_wants_items_ = call.asked_for_items();
    job_wants_host_items_ = lane.input().was_asked_on_host();
    flight.news = std::move(call.news);
  }

  LaneStatus advance(Lane& lane, Flight& flight) {
    if (flight.segment == nullptr) return {LaneStatus::run_smaller, Clock::now()};
    const PollTimer::Wait wait{flight.enqueued, flight.range.size()};
    PollTimer& timer = flight.record ? download_timer_ : kernel_timer_;
    const bool is_late = flight.poll_at && Clock::now() > *flight.poll_at + most_poll_lateness;
    if (!lane.idle()) {
      flight.poll_at = timer.next(wait, Clock::now());
      return {.time = *flight.poll_at, .may_poll_late = stage_.type.form != JobForm::transform};
    }

    TimePoint likely_end;
    if (flight.record) {
      BatchTimes& times = flight.record->times;
      (flight.rows->downloaded() ? times.download_seconds : times.compute_seconds) +=
          lane.seconds();
      likely_end = timer.observe(wait, {.download_seconds = lane.seconds()}, Clock::now());
    } else {
      if (const auto retry = check(lane, flight)) return {*retry, Clock::now()};
      flight.record = lane.input().record();
      flight.record->times.compute_seconds = lane.seconds();
      likely_end = timer.observe(wait, flight.record->times, Clock::now());
      if (!flight.is_set_aside && lane.has_rows())
        flight.rows =
            std::make_unique<RowsExit>(gpu_, lane, keeps_rows_ ? &state_.keeper : nullptr);
    }
    if (flight.rows && flight.rows->enqueue_next()) {
      flight.poll_at.reset();
      return {LaneStatus::running, flight.enqueued = Clock::now()};
    }

    const std::uint64_t output_weight = room_.output_weight(lane);
    LaneStatus status{LaneStatus::done, is_late ? likely_end : end_of(flight, *flight.record),
                      std::max(room_.input_weight(lane), output_weight), *flight.record,
                      output_weight};
    if (auto rows = take_rows(flight)) status.results.push_back(std::move(*rows));
    if (auto copy = lane.input().remember()) status.results.push_back(std::move(*copy));
    return status;
  }

  /// For a batch whose kernels have run. Grows what it filled, and says how it must be run again if
  /// it did not fit. Otherwise notes what it counted and set aside.
  std::optional<LaneStatus::State> check(Lane& lane, Flight& flight) {
    const BatchStatus& status = lane.status();
    lane.check_work_done();
    stage_.check(status.fault, status.fault_message.text());
    job_wants_positions_ |= status.asked_position != 0;
    const GpuSegment::Room table = flight.generation == flight.segment->generation()
                                       ? flight.segment->make_room(status)
                                       : GpuSegment::Room::enough;
    if (const auto retry = room_.observe(flight.range, lane, flight.room, table)) return retry;
    lane.add_news(flight.news);
    if (const auto retry = screens_batches() ? screen(lane, flight) : std::nullopt) return retry;
    const SegmentWriter writer(stage_, flight.segment->output());
    writer.note(lane.input().shape().bad_rows);
    writer.note(std::move(flight.news));
    return std::nullopt;
  }

  /// Nothing ties the emits of `map_batch` to their items. So a batch in which some fail is dropped
  /// and cut smaller, until each part has only failed items or none.
  std::optional<LaneStatus::State> screen(const Lane& lane, Flight& flight) {
    const ItemRange range = flight.range;
    const bool has_logged = stage_.type.cuda->logs && lane.status().emitted > 0;
    if (flight.news.failed.empty()) {
      passed_dry_run_.erase(range.begin);
      if (!flight.is_dry_run || !has_logged) return std::nullopt;
      passed_dry_run_.emplace(range.begin, range.end);
      return LaneStatus::run_again;
    }
    if (has_logged && !flight.is_dry_run) {
      throw Error(
          "map_batch called emit.fail for an item that it had let pass; it must treat an item the "
          "same way each time");
    }
    if (failed_rows(flight.news.failed).size() < lane.input().shape().rows()) {
      if (range.size() > 1) return LaneStatus::run_smaller;
      throw DeviceUnfit(fmt::format(
          "it cannot part the failed items at position {} from the others there", range.begin));
    }
    flight.is_set_aside = true;
    return std::nullopt;
  }

  std::optional<ResultWork> take_rows(Flight& flight) {
    if (flight.is_set_aside) return std::nullopt;
    const auto finish = [this](EmittedRows& emitted, SegmentOutput& made) {
      RowSorter sorter;
      made.absorb(std::move(emitted).finish(sorter), stage_.type.reducer);
    };
    if (flight.rows && flight.rows->kept()) {
      state_.keeper.keep_rows(stage_, flight.range.begin, flight.rows->kept(),
                              flight.segment->output());
      return std::nullopt;
    }
    if (const auto rows = flight.rows ? flight.rows->downloaded() : nullptr) {
      return leave_to_reader(
          *flight.segment, rows->bytes(),
          [this, finish, rows, position = flight.range.begin](SegmentOutput& made) {
            EmittedRows emitted(stage_, position);
            emitted.copy(*rows);
            finish(emitted, made);
          });
    }
    const std::shared_ptr<EmittedRows> rows = flight.host_rows;
    if (!rows) return std::nullopt;
    return leave_to_reader(*flight.segment, rows->rows().bytes(),
                           [finish, rows](SegmentOutput& made) { finish(*rows, made); });
  }

  /// `make` turns `bytes` of results into output for `segment`. Few are done at once.
  std::optional<ResultWork> leave_to_reader(GpuSegment& segment, std::uint64_t bytes,
                                            std::function<void(SegmentOutput&)> make) const {
    if (bytes < least_reader_result_bytes) {
      make(segment.output());
      return std::nullopt;
    }
    const auto made = std::make_shared<SegmentOutput>();
    return ResultWork{
        bytes, [made, make = std::move(make)] { make(*made); },
        [this, made, &segment] { segment.output().absorb(std::move(*made), stage_.type.reducer); }};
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
        times.upload_seconds + times.compute_seconds + times.download_seconds;
    return std::clamp(seconds_after(flight.started, own_seconds), last_start_, now);
  }

  Segment& segment(SegmentId id) {
    if (!segments_.contains(id)) {
      segments_.emplace(
          id, Segment{open_gpu_segment(state_, seat_.kernels, stage_, map_blocks_, room_bytes_)});
    }
    return segments_.at(id);
  }

  GpuState& state_;
  GpuSeat& seat_;
  Gpu& gpu_;
  const Stage& stage_;
  unsigned map_blocks_;
  std::uint64_t room_bytes_;
  BatchRoom room_;
  /// Null unless the job has less than the whole device.
  std::shared_ptr<MemoryBudget> share_;
  std::shared_ptr<JobSetup> setup_;
  std::vector<RowsView> side_rows_;
  std::map<SegmentId, Segment> segments_;
  /// By lane.
  std::vector<std::optional<Flight>> flights_;
  /// The end of each such batch that has yet to run in earnest, by its begin.
  std::map<std::uint64_t, std::uint64_t> passed_dry_run_;
  std::uint32_t streams_ = 1;
  /// What the job's batches have asked for so far.
  bool job_wants_items_ = false;
  bool job_wants_host_items_ = false;
  bool job_wants_positions_ = false;
  bool keeps_rows_ = false;
  PollTimer kernel_timer_;
  PollTimer download_timer_;
  /// Of the last call of start().
  TimePoint last_start_;
  TimePoint last_start_end_;
};

}  // namespace

std::unique_ptr<StageExecutor> open_gpu_executor(GpuState& state, SeatId seat,
                                                 const GpuDevice& device, const Stage& stage) {
  return std::make_unique<GpuExecutor>(state, seat, device, stage);
}

}  // namespace yoke::detail
