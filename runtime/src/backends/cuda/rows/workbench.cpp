#include "backends/cuda/rows/workbench.hpp"

#include <algorithm>
#include <chrono>

namespace yoke::detail {

Workbench::~Workbench() {
  if (!device_.empty() || !pinned_.empty() || !held_.empty()) stream_.drain();
}

void Workbench::wait() const {
  gpu_.alarm.record(stream_);
  // Most steps end sooner than a sleeping thread would wake, and the GPU idles until the next.
  const TimePoint sleep_at = Clock::now() + std::chrono::microseconds(100);
  while (!gpu_.alarm.reached()) {
    if (Clock::now() > sleep_at) return gpu_.alarm.wait();
  }
}

std::shared_ptr<DeviceBatch> Workbench::make_batch(const BatchShape& shape) {
  std::shared_ptr<DeviceBatch> batch = DeviceBatch::make(gpu_, shape);
  hold(batch);
  return batch;
}

void* Workbench::upload(std::span<const std::byte> bytes) {
  auto* const device = make<std::byte>(bytes.size());
  std::byte* const copy = pinned(bytes.size());
  std::ranges::copy(bytes, copy);
  stream_.copy(device, copy, bytes.size(), cudaMemcpyHostToDevice);
  return device;
}

std::byte* Workbench::pinned(std::size_t bytes) {
  constexpr std::size_t alignment = 16;
  bytes = (bytes + alignment - 1) / alignment * alignment;
  // The pool rounds up to a size that many of these fit in.
  if (pinned_.empty() || !pinned_.back().has_room_for(bytes)) pinned_.emplace_back(gpu_.pinned);
  return pinned_.back().extend(bytes);
}

}  // namespace yoke::detail
