#include "backends/cuda/lane_input.hpp"

#include <utility>

#include "data/reading.hpp"

namespace yoke::detail {
namespace {

BatchShape shape_of_all(std::span<const ResidentBlock> blocks) {
  BatchShape all = blocks.front().block->shape();
  for (const ResidentBlock& resident : blocks.subspan(1)) {
    const BatchShape& next = resident.block->shape();
    for (std::size_t i = 0; i < all.columns.size(); ++i) {
      all.columns[i].rows += next.columns[i].rows;
      all.columns[i].data_bytes += next.columns[i].data_bytes;
      all.columns[i].extent_bytes += next.columns[i].extent_bytes;
    }
    all.bad_rows.insert(all.bad_rows.end(), next.bad_rows.begin(), next.bad_rows.end());
  }
  return all;
}

}  // namespace

void LaneInput::open(const Stage& stage, const BatchOrder& batch, Wants wants) {
  stage_ = &stage;
  range_ = batch.range;
  wants_ = wants;
  was_asked_on_host_ = was_uploaded_ = false;
  batch_ = batch.input;
  if (batch_.blocks.empty()) {
    shape_ = BatchShape::of(*batch_.items());
    // It may have become resident since it was cut: in its first attempt, or in another job.
    if (auto block = store_.find(stage.plan.input.cache, range_, wants.spelled_out).resident)
      batch_.blocks.push_back({range_, std::move(block)});
  }
  if (!batch_.blocks.empty()) shape_ = shape_of_all(batch_.blocks);
}

const HostBatch& LaneInput::on_host() {
  was_asked_on_host_ = true;
  if (batch_.items()) return *batch_.items();
  const TimePoint start = Clock::now();
  const std::shared_ptr<HostBatch> items = gpu_.inputs.take();
  const auto spilled = store_.find(stage_->plan.input.cache, range_).spilled;
  if (spilled) {
    items->assign(spilled->batch());
  } else {
    read_batch(*stage_->input, range_, *items);
  }
  if (wants_.spelled_out) spell_out(*items);
  batch_.read = items;
  batch_.found = spilled ? Found::on_host : Found::at_source;
  batch_.read_seconds = seconds_between(start, Clock::now());
  return *items;
}

const DeviceBatch& LaneInput::on_device() {
  if (!batch_.blocks.empty()) {
    // The batch that made a block may still be uploading it.
    if (!was_uploaded_ && (gpu_.open_runs > 1 || batch_.read)) gpu_.uploads.hold(stream_);
    return static_cast<const DeviceBatch&>(*batch_.blocks.front().block);
  }
  if (was_uploaded_) return own_;
  std::shared_ptr<DeviceBatch> block;
  if (stage_->plan.is_cached() && store_.make_room(shape_.bytes())) {
    block = DeviceBatch::make_if_free(gpu_, shape_);
    if (!block) store_.stop_growing();
  }
  // A block keeps its positions, since any later job may ask for them.
  if (!block) own_.reshape(shape_, wants_.positions ? nullptr : batch_.read->origins.as<Origin>());
  const DeviceBatch& target = block ? *block : own_;
  gpu_.uploads.next(stream_, [&] {
    upload_began_.record(stream_);
    target.enqueue_upload(stream_, *batch_.read);
    uploaded_.record(stream_);
  });
  was_uploaded_ = true;
  if (block) {
    batch_.blocks.push_back({range_, block});
    store_.keep(stage_->plan.input.cache, range_, std::move(block));
  }
  return target;
}

GpuBlocks LaneInput::blocks() {
  return batch_.blocks.size() > 1 ? table_.enqueue_upload(batch_.blocks, stream_) : GpuBlocks{};
}

std::optional<ResultWork> LaneInput::remember() {
  if (!stage_->plan.is_cached() || batch_.found != Found::at_source) return std::nullopt;
  if (!batch_.blocks.empty() && !was_asked_on_host_) return std::nullopt;
  std::optional<Reservation> memory = store_.reserve_on_host(batch_.read->bytes());
  if (!memory) return std::nullopt;

  struct Copy {
    Reservation memory;
    std::shared_ptr<const HostBlock> block{};
  };
  const auto copy = std::make_shared<Copy>(std::move(*memory));
  return ResultWork{batch_.read->bytes(),
                    [copy, items = batch_.read] {
                      copy->block =
                          std::make_shared<HostBlock>(items->copy(), std::move(copy->memory));
                    },
                    [copy, &store = store_, dataset = stage_->plan.input.cache, range = range_] {
                      store.keep_on_host(dataset, range, std::move(copy->block));
                    }};
}

BatchRecord LaneInput::record() const {
  return {shape_.bytes(),
          batch_.found == Found::at_source ? Found::at_source
          : was_uploaded_                  ? Found::on_host
                                           : Found::on_device,
          {.read_seconds = batch_.read_seconds,
           .upload_seconds = was_uploaded_ ? uploaded_.seconds_since(upload_began_) : 0}};
}

void LaneInput::free_device_memory() {
  own_ = DeviceBatch(gpu_);
  table_.free_device_memory();
}

}  // namespace yoke::detail
