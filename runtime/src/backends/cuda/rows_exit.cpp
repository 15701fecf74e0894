#include "backends/cuda/rows_exit.hpp"

namespace yoke::detail {

bool RowsExit::enqueue_next() {
  if (kept_ || downloaded_) return false;
  if (keeper_ == nullptr || !enqueue_keeping()) downloaded_ = lane_.enqueue_download();
  return true;
}

bool RowsExit::enqueue_keeping() {
  try {
    if (!gather_ && gather_.emplace(lane_.enqueue_measuring(bench_)).awaits_sizes()) return true;
  } catch (const OutOfDeviceMemory&) {
    return false;
  }
  const BatchShape shape = gather_->shape();
  if (keeper_->make_room(shape.bytes())) kept_ = DeviceBatch::make_if_free(bench_.gpu(), shape);
  if (!kept_) return false;
  bench_.hold(kept_);
  lane_.enqueue_copy(*gather_, *kept_);
  return true;
}

}  // namespace yoke::detail
