#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/cuda/gpu.hpp"
#include "store/device_store.hpp"

namespace yoke::detail {

/// A HostBatch in device memory, packed into one block so that one transfer moves it.
class DeviceBatch final : public BlockMemory {
 public:
  explicit DeviceBatch(Gpu& gpu) : gpu_(&gpu) {}

  /// For the cache. Null unless there is free memory for it.
  static std::shared_ptr<DeviceBatch> make_if_free(Gpu& gpu, const BatchShape& shape);

  /// For a block that may be kept long. Throws OutOfDeviceMemory.
  static std::shared_ptr<DeviceBatch> make(Gpu& gpu, const BatchShape& shape);
  /// Takes over memory that holds the row.
  static std::shared_ptr<DeviceBatch> of_one_row(Gpu& gpu, DeviceBuffer memory,
                                                 std::uint64_t bytes);
  /// Rows that lie in the memory of `owners`, for kernels to read. It cannot be copied or moved to
  /// another device, and the bytes that `shape` gives for spans are estimates.
  DeviceBatch(Gpu& gpu, BatchShape shape, std::vector<ColumnView> columns,
              std::vector<std::shared_ptr<const DeviceBatch>> owners);

  /// Makes room, in the memory that it has if that is enough. With `pinned_origins` it holds none
  /// of its own, and kernels read those over the link. Throws OutOfDeviceMemory.
  void reshape(const BatchShape& shape, const Origin* pinned_origins = nullptr);

  /// `from` has this shape. It must be pinned for the first, which does not wait.
  void enqueue_upload(const Stream& stream, const HostBatch& from) const;
  void upload(const HostBatch& from) const;
  HostBatch to_host() const override;

  const BatchShape& shape() const override { return shape_; }
  /// Unsplit text has no extents and no rows.
  RowsView rows() const { return {views_.data(), shape_.rows()}; }
  OriginsView origins() const;

  /// For kernels to fill. A column of even rows has no extents.
  std::byte* data_of(std::size_t column) const { return packed() + part_starts_[2 * column]; }
  Extent* extents_of(std::size_t column) const;

  std::byte* packed() const { return memory_.as(); }
  std::uint64_t packed_bytes() const { return part_starts_.back(); }

 private:
  static std::shared_ptr<DeviceBatch> make_with(Allocation (MemoryPool::*allocate)(std::size_t),
                                                Gpu& gpu, const BatchShape& shape);
  void lay_out(const BatchShape& shape);
  void set_views();
  /// Each column's data and extents, and then the origins.
  template <class Batch, class Visit>
  void for_each_part(Batch& batch, Visit visit) const;

  Gpu* gpu_;
  BatchShape shape_;
  const Origin* pinned_origins_ = nullptr;
  std::vector<std::uint64_t> part_starts_;
  DeviceBuffer memory_;
  std::vector<ColumnView> views_;
  std::vector<std::shared_ptr<const DeviceBatch>> owners_;
};

}  // namespace yoke::detail
