#include "backends/cuda/operators/executor.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "backends/cpu/host_executor.hpp"
#include "backends/cuda/operators/operator.hpp"
#include "data/reading.hpp"
#include "job/segment_writer.hpp"

namespace yoke::detail {
namespace {

/// What the store leaves to a batch, which is copied several times over.
constexpr std::uint64_t most_operator_bytes = std::uint64_t{2} << 30;
constexpr std::uint64_t work_bytes_per_batch_byte = 4;
/// A batch of a source is uploaded beside the one before, so there must be many.
constexpr std::uint64_t largest_source_batch_bytes = std::uint64_t{64} << 20;
constexpr std::uint64_t largest_run_batch_bytes = std::uint64_t{256} << 20;
/// For a row's key, its place in the order and the size of its spans.
constexpr std::uint64_t work_bytes_per_row = 32;
/// A batch that does not fit is halved down to this, and then left to the host.
constexpr std::uint64_t least_halved_bytes = std::uint64_t{4} << 10;

/// Estimates of where launches and copies start to cost less than one core's work.
constexpr std::uint64_t least_worthwhile_positions = std::uint64_t{1} << 15;
constexpr std::uint64_t least_worthwhile_run_bytes = std::uint64_t{1} << 20;

/// The feeding thread runs each batch to its end, asleep while long kernels run. The next batch is
/// uploaded meanwhile.
class OperatorExecutor final : public HostExecutor {
 public:
  OperatorExecutor(GpuState& state, GpuSeat& seat, const Stage& stage, GpuOperator run)
      : HostExecutor(stage, static_cast<std::uint32_t>(seat.lanes.size()), nullptr),
        state_(state),
        seat_(seat),
        run_(std::move(run)),
        partitions_(partitions_of(stage.plan.step)),
        flights_(seat.lanes.size()) {
    const std::uint64_t device_bytes = state.gpu.memory.budget().limit_bytes();
    const std::uint64_t work_bytes = std::min(device_bytes / 2, most_operator_bytes);
    state.store.begin_stage(stage.plan.job.key, DatasetId{}, device_bytes - work_bytes);
    most_bytes_ =
        std::min({work_bytes / work_bytes_per_batch_byte,
                  partitions_ != nullptr ? largest_run_batch_bytes : largest_source_batch_bytes,
                  stage.resources.work_bytes / 4});
    for (Lane& lane : seat.lanes) lane.free_device_memory();
    seat.lanes_in_use = seat.lanes.size();
  }
  OperatorExecutor(const OperatorExecutor&) = delete;
  OperatorExecutor& operator=(const OperatorExecutor&) = delete;
  ~OperatorExecutor() override { seat_.close(); }

  std::uint64_t most_batch_bytes() const override { return most_bytes_; }

  std::optional<OwnBatch> cut(SegmentId, ItemRange unstarted) override {
    if (partitions_ == nullptr) return std::nullopt;
    // A partition's bytes count 16 for each row, where the GPU needs twice that.
    const std::uint64_t count = run_ ? partitions_->partitions_in(most_bytes_ / 2) : 1;
    return OwnBatch{std::min(count, unstarted.size())};
  }

  std::optional<InputRules> input_rules() const override {
    if (partitions_ != nullptr) return std::nullopt;
    return InputRules{.memory = &state_.gpu.inputs, .spelled_out = true, .finish = spell_out};
  }

  void start(LaneId id, const BatchOrder& batch) override {
    Flight& flight = flights_[index_of(id)] = {batch.segment, batch.range};
    if (partitions_ != nullptr) return;
    LaneInput& input = seat_.lanes[index_of(id)].input();
    input.open(stage_, batch, {.spelled_out = true});
    try {
      if (run_ && input.shape().rows() > 0) input.on_device();
    } catch (const OutOfDeviceMemory&) {  // NOLINT(bugprone-empty-catch): poll() tries again
    }
    flight.lets_others_start = true;
  }

  LaneStatus poll(LaneId id) override {
    constexpr std::chrono::microseconds turn_of_others{10};
    Flight& flight = flights_[index_of(id)];
    if (std::exchange(flight.lets_others_start, false))
      return {LaneStatus::running, Clock::now() + turn_of_others};
    Lane& lane = seat_.lanes[index_of(id)];
    const LaneStatus status = run(lane, flight);
    lane.input().close();
    return status;
  }

  void add_usage(TaskUsage& usage) const override { state_.paths.report(usage); }

  SegmentOutput seal(SegmentId segment) override {
    SegmentOutput output = HostExecutor::seal(segment);
    if (auto made = made_.extract(segment))
      output.absorb(std::move(made.mapped()), stage_.type.reducer);
    return output;
  }

 private:
  struct Flight {
    SegmentId segment{};
    ItemRange range;
    /// Until its first poll, so that the next batch's upload is enqueued before this one runs.
    bool lets_others_start = false;
  };

  std::uint64_t weight_of(const Lane& lane, const Flight& flight) const {
    if (partitions_ != nullptr)
      return 2 * partitions_->bytes / partitions_->partitions() * flight.range.size();
    return lane.input().shape().bytes() + work_bytes_per_row * lane.input().shape().rows();
  }

  LaneStatus run(Lane& lane, const Flight& flight) {
    const TimePoint start = Clock::now();
    const std::uint64_t weight = weight_of(lane, flight);
    try {
      run_ ? run_on_gpu(lane, flight) : run_on_host(lane, flight);
    } catch (const OutOfDeviceMemory& refusal) {
      if (flight.range.size() > 1 && weight > least_halved_bytes) {
        lane.stream().wait();
        lane.free_device_memory();
        most_bytes_ =
            std::clamp(weight / 2, std::min(least_halved_bytes, most_bytes_), most_bytes_);
        return {LaneStatus::run_smaller, Clock::now()};
      }
      fall_back(refusal, lane, flight);
    } catch (const DeviceUnfit& refusal) {
      run_ = nullptr;
      fall_back(refusal, lane, flight);
    }
    lane.stream().wait();
    BatchRecord record = partitions_ == nullptr ? lane.input().record() : BatchRecord{};
    record.times.compute_seconds = seconds_between(start, Clock::now());
    return {LaneStatus::done, Clock::now(), weight, record};
  }

  void run_on_gpu(Lane& lane, const Flight& flight) {
    SegmentOutput output;
    Workbench bench(state_.gpu, lane.stream());
    OperatorCall call{state_, stage_, bench, flight.range, {}, most_bytes_, output};
    if (partitions_ != nullptr) {
      run_(call);
    } else {
      SegmentWriter(stage_, output).note(lane.input().shape().bad_rows);
      if (lane.input().shape().rows() > 0) {
        // The lane owns the batch.
        call.items = DeviceSlice::whole({std::shared_ptr<void>(), &lane.input().on_device()});
        run_(call);
      }
    }
    made_[flight.segment].absorb(std::move(output), stage_.type.reducer);
    state_.paths.count({.on_gpu = 1});
  }

  void fall_back(const DeviceUnfit& refusal, Lane& lane, const Flight& flight) {
    state_.paths.note_fallback(refusal);
    run_on_host(lane, flight);
  }

  void run_on_host(Lane& lane, const Flight& flight) {
    state_.paths.count({.on_host = 1});
    if (partitions_ == nullptr)
      return static_cast<void>(fold(flight.segment, lane.input().on_host()));
    for (std::uint64_t partition = flight.range.begin; partition < flight.range.end; ++partition) {
      read_batch(*stage_.input, {partition, partition + 1}, input_);
      fold(flight.segment, input_);
    }
  }

  GpuState& state_;
  GpuSeat& seat_;
  /// Null once the host has taken over.
  GpuOperator run_;
  /// Null for a stage over a source.
  const RunLayout* partitions_;
  std::uint64_t most_bytes_ = 0;
  /// By lane.
  std::vector<Flight> flights_;
  /// By the GPU.
  std::map<SegmentId, SegmentOutput> made_;
};

GpuOperator operator_for(const Stage& stage) {
  return std::visit(
      [&](const auto& step) -> GpuOperator {
        if constexpr (requires { make_operator(step, stage); }) return make_operator(step, stage);
        return nullptr;
      },
      stage.plan.step);
}

/// What lies on the GPU already is never too little.
bool is_large(GpuState& state, const Stage& stage) {
  if (const RunLayout* runs = partitions_of(stage.plan.step)) {
    return runs->bytes >= least_worthwhile_run_bytes ||
           std::ranges::any_of(runs->runs, [](const RunPlace& run) { return run.gpu.has_value(); });
  }
  return stage.input->shape().positions >= least_worthwhile_positions ||
         state.resident.has_any(stage.input) || !stage.plan.job.gathered_sides.empty();
}

}  // namespace

std::unique_ptr<StageExecutor> open_operator(GpuState& state, SeatId seat, const Stage& stage) {
  GpuSeat& place = state.seat(seat);
  GpuOperator run = operator_for(stage);
  if (run && state.paths.is_worth(is_large(state, stage)))
    return std::make_unique<OperatorExecutor>(state, place, stage, std::move(run));
  return std::make_unique<HostExecutor>(stage, static_cast<std::uint32_t>(place.lanes.size()),
                                        nullptr);
}

}  // namespace yoke::detail
