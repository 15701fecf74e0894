#include "backends/emulated/emulated_engine.hpp"

#include <algorithm>

#include "backends/cpu/host_executor.hpp"
#include "backends/emulated/emulated_device.hpp"

namespace yoke::detail {
namespace {

class EmulatedExecutor final : public HostExecutor {
 public:
  EmulatedExecutor(EmulatedDevice& device, const Stage& stage, std::uint32_t lane_count)
      : HostExecutor(stage, lane_count, device.setups.state_for(stage, {})),
        device_(device),
        device_lanes_(lane_count) {
    // Any other stage is host work on any device, so it takes none of the device's memory.
    if (!maps()) return;
    const std::uint64_t room_bytes = stage.require_memory(device.budget.limit_bytes());
    device.copied.up += stage.plan.job.side_bytes();
    lane_bytes_ = stage.plan.is_cached() ? room_bytes / 4 : room_bytes;
    const std::uint64_t others_bytes = stage.others_bytes(device.budget.limit_bytes());
    device.cache.begin_stage(stage.plan.job.key, stage.plan.input.cache,
                             room_bytes - lane_bytes_ + others_bytes);
    auto memory = device.reserve(device.budget.limit_bytes() - others_bytes - room_bytes);
    if (!memory) throw DeviceUnfit("other jobs hold its memory");
    stage_memory_ = std::move(*memory);
  }

  void use_streams(std::uint32_t streams) override { streams_ = streams; }
  std::uint64_t most_batch_bytes() const override {
    return maps() ? emulated_batch_bytes(lane_bytes_, streams_) : HostExecutor::most_batch_bytes();
  }

  std::optional<InputRules> input_rules() const override {
    if (!maps()) return std::nullopt;
    return InputRules{&device_.inputs, wants_spelled_out()};
  }

  void start(LaneId id, const BatchOrder& batch) override {
    DeviceLane& lane = device_lanes_[index_of(id)];
    BatchRecord record;
    const HostBatch* items = load(lane, batch, record);
    if (items == nullptr) {
      lanes_[index_of(id)] = {LaneStatus::run_smaller, Clock::now()};
      return;
    }
    const std::uint64_t output_bytes = fold(batch.segment, *items);

    EmulatedTiming::Batch modelled{seconds_between(stage_.first_job_start, batch.ready)};
    if (maps()) {
      modelled.upload_bytes = record.found == Found::on_device ? 0 : record.input_bytes;
      modelled.work = work_in(device_.shape, batch.range, stage_.input->shape().positions);
      modelled.items = batch.range.size();
      modelled.download_bytes = output_bytes;
      device_.copied += {modelled.upload_bytes, output_bytes};
    }
    const EmulatedTiming::Outcome outcome = device_.timing.enqueue(modelled);
    lane.fault = outcome.fault;
    record.times = outcome.times;
    record.times.read_seconds = batch.input.read_seconds;
    const TimePoint end = std::max(seconds_after(stage_.first_job_start, outcome.at), Clock::now());
    lanes_[index_of(id)] = {
        LaneStatus::done, end,
        maps() ? record.input_bytes : host_batch_weight(stage_, record.input_bytes, output_bytes),
        record};
  }

  LaneStatus poll(LaneId id) override {
    LaneStatus status = HostExecutor::poll(id);
    if (Clock::now() < status.time) return {LaneStatus::running, status.time};
    DeviceLane& lane = device_lanes_[index_of(id)];
    suffer(lane.fault);
    lane.memory = Reservation();
    lane.block.reset();
    return status;
  }

 private:
  /// Holds a cached block, or else items of its own.
  struct DeviceLane {
    std::shared_ptr<const HostBlock> block;
    HostBatch items;
    Reservation memory;
    EmulatedFault fault = EmulatedFault::none;
  };

  bool maps() const { return stage_.plan.maps(); }
  bool wants_spelled_out() const { return stage_.type.map_batch_on_cpu != nullptr; }

  /// Puts the batch in device memory. Null if it does not fit.
  const HostBatch* load(DeviceLane& lane, const BatchOrder& batch, BatchRecord& record) {
    DeviceStore& cache = device_.cache;
    const DatasetId dataset = stage_.plan.input.cache;
    const ItemRange range = batch.range;
    if (!batch.input.blocks.empty()) {
      lane.block = std::static_pointer_cast<const HostBlock>(batch.input.blocks.front().block);
      record = {lane.block->shape().bytes(), Found::on_device};
      return &lane.block->batch();
    }
    if (!maps()) read_batch(*stage_.input, range, input_);
    const HostBatch& on_host = maps() ? *batch.input.items() : input_;
    record = {on_host.bytes(), maps() ? batch.input.found : Found::at_source};

    std::optional<Reservation> memory = device_.reserve(maps() ? record.input_bytes : 0);
    if (!memory) return nullptr;
    lane.items.assign(on_host);
    prepare_for_cpu(stage_, lane.items);
    if (stage_.plan.is_cached() && cache.make_room(lane.items.bytes())) {
      lane.block =
          std::make_shared<HostBlock>(std::exchange(lane.items, HostBatch()), std::move(*memory));
      cache.keep(dataset, range, lane.block);
      return &lane.block->batch();
    }
    if (stage_.plan.is_cached() && record.found == Found::at_source)
      cache.spill(dataset, range, on_host);
    lane.memory = std::move(*memory);
    return &lane.items;
  }

  EmulatedDevice& device_;
  Reservation stage_memory_;
  /// For the batches in flight.
  std::uint64_t lane_bytes_ = unlimited_bytes;
  std::uint32_t streams_ = 1;
  std::vector<DeviceLane> device_lanes_;
};

class EmulatedEngine final : public Engine {
 public:
  EmulatedEngine(const EmulatedSpec& spec, const Settings& settings)
      : Engine(settings.streams),
        device_{{spec.speeds, spec.events},
                settings.workload.shape,
                MemoryBudget(settings.memory.value_or(MemoryLimit{}).of(spec.memory_bytes))} {}

  MemoryBudget& budget() override { return device_.budget; }
  DeviceStore& store() override { return device_.cache; }
  void trim_host_memory(std::uint64_t most_bytes) override { device_.inputs.trim(most_bytes); }
  CopiedBytes take_copied() override { return std::exchange(device_.copied, {}); }
  std::unique_ptr<StageExecutor> open(const Stage& stage, SeatId) override {
    if (std::holds_alternative<ComputeTiles>(stage.plan.step))
      return open_emulated_tiles(device_, stage, lane_count());
    return std::make_unique<EmulatedExecutor>(device_, stage, lane_count());
  }

 private:
  EmulatedDevice device_;
};

}  // namespace

std::unique_ptr<Engine> make_emulated_engine(const EmulatedSpec& spec, const Settings& settings) {
  return std::make_unique<EmulatedEngine>(spec, settings);
}

}  // namespace yoke::detail
