#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cuda/emit_room.hpp"
#include "backends/cuda/gpu.hpp"

namespace yoke::detail {

/// The rows that a transform makes of one lane's batch, from the kernels' emits to their order.
/// Its buffers only grow. Whatever makes room throws OutOfDeviceMemory.
class LaneOutput {
 public:
  LaneOutput(Gpu& gpu, const Stream& stream) : gpu_(gpu), stream_(stream) {}

  /// Starts a batch of a job of any form. Only a transform's will have rows.
  void begin(const JobType& type);

  /// The batch's items. Those of unsplit text are counted on the device, and are none of `known`.
  struct Items {
    std::uint64_t known;
    std::uint64_t most;
  };
  /// Makes room for the emits, and points `sink`, whose status is set, at that room. `block_sums`
  /// is scratch for Gpu::resident_blocks() elements, and must last until the download has ended.
  void prepare_emits(const EmitRoom& room, Items items, std::uint32_t* block_sums, GpuSink& sink);
  /// In place of emits: room for rows that a job's own kernels write in order.
  std::byte* prepare_values(std::uint64_t rows, std::uint64_t row_bytes);

  /// Call after the kernels that emit are enqueued, and before the status is copied to the host.
  void enqueue_ordering();

  /// The rows of a batch that has run, and whose `status` shows that it fitted.
  std::uint64_t rows(const BatchStatus& status) const;
  /// For such a batch, if it has rows. Their columns are there when the stream has run. Only the
  /// extents of spans are put in order, and the spans stay where they were written.
  std::vector<ColumnView> enqueue_in_order(const BatchStatus& status);
  /// Likewise. Gives `to`, whose memory must be pinned, its columns and their sizes at once.
  void enqueue_download(const BatchStatus& status, HostBatch& to);

  void free_device_memory() { device_ = {}; }

 private:
  struct OutputColumn {
    DeviceBuffer entries;
    DeviceBuffer ordered;
    DeviceBuffer heap;
  };
  struct DeviceMemory {
    DeviceBuffer places;
    DeviceBuffer emits_by_row;
    std::vector<OutputColumn> columns;
    DeviceBuffer values;
  };
  struct Emits {
    Items items;
    std::uint32_t* block_sums;
    const BatchStatus* status;
    GpuOutput output;
  };
  struct Values {
    std::uint64_t rows;
    std::uint64_t row_bytes;
  };

  /// Whether every item emitted once, and straight to its row.
  bool lies_by_row(const BatchStatus& status) const;
  void enqueue_sort(const Emits& emits);

  Gpu& gpu_;
  const Stream& stream_;
  DeviceMemory device_;

  const JobType* type_ = nullptr;
  std::optional<Emits> emits_;
  std::optional<Values> values_;
  bool is_sorted_ = false;
};

}  // namespace yoke::detail
