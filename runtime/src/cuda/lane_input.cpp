#include "cuda/lane_input.hpp"

#include "data/reading.hpp"

namespace yoke::detail {

void LaneInput::open(const Stage& stage, ItemRange range, bool spelled_out) {
  stage_ = &stage;
  range_ = range;
  spelled_out_ = spelled_out;
  is_on_host_ = was_read_ = was_uploaded_ = false;
  read_seconds_ = 0;
  const BlockCache::Found found = cache_.find(stage.plan.cache, range, spelled_out);
  block_ = std::static_pointer_cast<const DeviceBatch>(found.resident);
  spilled_ = found.spilled;
  shape_ = block_ ? block_->shape() : BatchShape::of(on_host());
}

const HostBatch& LaneInput::on_host() {
  if (is_on_host_) return host_;
  const TimePoint start = Clock::now();
  if (spilled_) {
    host_.assign(spilled_->batch());
  } else {
    read_batch(*stage_->input, range_, host_);
    was_read_ = true;
  }
  if (spelled_out_) spell_out(host_);
  is_on_host_ = true;
  read_seconds_ = seconds_between(start, Clock::now());
  return host_;
}

const DeviceBatch& LaneInput::on_device() {
  if (block_) {
    // Another job may have made the block, and still be uploading it.
    if (gpu_.open_runs > 1) gpu_.uploads.hold(stream_);
    return *block_;
  }
  if (was_uploaded_) return own_;
  if (stage_->plan.is_cached() && cache_.make_room(shape_.bytes())) {
    block_ = DeviceBatch::make_if_free(gpu_, shape_);
    if (!block_) cache_.stop_growing();
  }
  if (!block_) own_.reshape(shape_);
  const DeviceBatch& target = block_ ? *block_ : own_;
  gpu_.uploads.next(stream_, [&] {
    upload_began_.record(stream_);
    target.enqueue_upload(stream_, host_);
    uploaded_.record(stream_);
  });
  was_uploaded_ = true;
  if (block_) cache_.keep(stage_->plan.cache, range_, block_);
  return target;
}

void LaneInput::remember() {
  // A block that was resident and had to be read anyway is one that the job wants on the host.
  if (stage_->plan.is_cached() && was_read_ && !(block_ && was_uploaded_)) {
    cache_.spill(stage_->plan.cache, range_, host_);
  }
  spilled_.reset();
}

BatchRecord LaneInput::record() const {
  return {shape_.bytes(),
          was_read_       ? Found::at_source
          : was_uploaded_ ? Found::on_host
                          : Found::on_device,
          {.read_seconds = read_seconds_,
           .upload_seconds = was_uploaded_ ? uploaded_.seconds_since(upload_began_) : 0}};
}

}  // namespace yoke::detail
