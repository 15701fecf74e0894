#include "backends/cuda/device_batch.hpp"

#include <utility>

#include "backends/cuda/kernels.hpp"

namespace yoke::detail {
namespace {

/// As cudaMalloc aligns, which libraries expect of their operands.
constexpr std::uint64_t part_alignment = 256;

std::uint64_t padded(std::uint64_t bytes, std::uint64_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

}  // namespace

DeviceBatch::DeviceBatch(Gpu& gpu, BatchShape shape, std::vector<ColumnView> columns,
                         std::vector<std::shared_ptr<const DeviceBatch>> owners)
    : gpu_(&gpu),
      shape_(std::move(shape)),
      views_(std::move(columns)),
      owners_(std::move(owners)) {}

std::shared_ptr<DeviceBatch> DeviceBatch::make_if_free(Gpu& gpu, const BatchShape& shape) {
  return make_with(&MemoryPool::allocate_if_free, gpu, shape);
}

std::shared_ptr<DeviceBatch> DeviceBatch::make(Gpu& gpu, const BatchShape& shape) {
  return make_with(&MemoryPool::allocate_closely, gpu, shape);
}

std::shared_ptr<DeviceBatch> DeviceBatch::of_one_row(Gpu& gpu, DeviceBuffer memory,
                                                     std::uint64_t bytes) {
  auto batch = std::make_shared<DeviceBatch>(gpu);
  batch->memory_ = std::move(memory);
  batch->lay_out({.columns = {{.rows = 1, .row_bytes = bytes, .data_bytes = bytes}}});
  batch->set_views();
  return batch;
}

std::shared_ptr<DeviceBatch> DeviceBatch::make_with(Allocation (MemoryPool::*allocate)(std::size_t),
                                                    Gpu& gpu, const BatchShape& shape) {
  auto batch = std::make_shared<DeviceBatch>(gpu);
  batch->lay_out(shape);
  const Allocation block = (gpu.memory.*allocate)(batch->packed_bytes());
  if (block.data == nullptr) return nullptr;
  batch->memory_ = {gpu.memory, block};
  batch->set_views();
  return batch;
}

void DeviceBatch::reshape(const BatchShape& shape, const Origin* pinned_origins) {
  pinned_origins_ = pinned_origins;
  lay_out(shape);
  memory_.reserve(gpu_->memory, packed_bytes());
  set_views();
}

void DeviceBatch::lay_out(const BatchShape& shape) {
  shape_ = shape;
  part_starts_.assign(1, 0);
  const auto add = [&](std::uint64_t bytes) {
    part_starts_.push_back(part_starts_.back() + padded(bytes, part_alignment));
  };
  for (const BatchShape::ColumnShape& column : shape.columns) {
    add(column.data_bytes);
    add(column.extent_bytes);
  }
  add(pinned_origins_ == nullptr ? shape.origin_bytes : 0);
}

void DeviceBatch::set_views() {
  views_.clear();
  for (const BatchShape::ColumnShape& column : shape_.columns) {
    const std::size_t index = views_.size();
    views_.push_back({column.layout != Layout::numbers ? data_of(index) : nullptr,
                      extents_of(index), column.row_bytes, column.first_number});
  }
}

Extent* DeviceBatch::extents_of(std::size_t column) const {
  if (shape_.columns[column].layout != Layout::ragged) return nullptr;
  return reinterpret_cast<Extent*>(packed() + part_starts_[2 * column + 1]);
}

OriginsView DeviceBatch::origins() const {
  if (part_starts_.empty()) return {.first_index = shape_.first_index};
  const auto* own = reinterpret_cast<Origin*>(packed() + part_starts_[2 * views_.size()]);
  return {pinned_origins_ != nullptr ? pinned_origins_ : own, shape_.origin_bytes / sizeof(Origin),
          shape_.places_are_bytes ? views_.front().extents : nullptr, shape_.first_index};
}

template <class Batch, class Visit>
void DeviceBatch::for_each_part(Batch& batch, Visit visit) const {
  const std::uint64_t* start = part_starts_.data();
  for (auto& column : batch.columns) {
    visit(packed() + *start++, column.data);
    visit(packed() + *start++, column.extents);
  }
  if (pinned_origins_ == nullptr) visit(packed() + *start, batch.origins);
}

void DeviceBatch::enqueue_upload(const Stream& stream, const HostBatch& from) const {
  for_each_part(from, [&](std::byte* device, const Buffer& part) {
    // Text is loaded in whole vectors, so the buffer's slack goes along.
    const bool is_text = shape_.has_unsplit_text() && device == packed();
    gpu_->enqueue_upload(stream, device, part.data(),
                         padded(part.size(), is_text ? text_vector_bytes : 1));
  });
}

void DeviceBatch::upload(const HostBatch& from) const {
  for_each_part(from, [&](std::byte* device, const Buffer& part) { gpu_->upload(device, part); });
}

HostBatch DeviceBatch::to_host() const {
  HostBatch batch = shape_.make_batch();
  for_each_part(batch, [&](const std::byte* device, Buffer& part) {
    part = gpu_->download(device, part.size());
  });
  return batch;
}

}  // namespace yoke::detail
