#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "backends/cuda/gpu_segments.hpp"
#include "backends/cuda/lane_input.hpp"
#include "backends/cuda/lane_output.hpp"
#include "backends/cuda/rows/gather.hpp"

namespace yoke::detail {

/// One batch's way through a GPU, on a stream of its own: upload, split, map, and for a transform
/// ordering and a copy or download. Its buffers only grow, and last from job to job. Whatever makes
/// room throws OutOfDeviceMemory.
class Lane {
 public:
  Lane(Gpu& gpu, DeviceStore& store, WorkOrder& kernels);

  LaneInput& input() { return input_; }
  const LaneInput& input() const { return input_; }
  const Stream& stream() const { return stream_; }

  /// Starts a batch whose input is open. In a dry run the log takes no emits, so that neither a
  /// state nor a key is added to the segment.
  void begin(const Stage& stage, bool is_dry_run);

  /// Makes room for the batch's emits, and returns where they go.
  const GpuSink& prepare_emits(const EmitRoom& room, const GpuSegment& segment);
  /// In place of emits: room for a transform's rows, in order.
  std::byte* prepare_values(std::uint64_t rows, std::uint64_t row_bytes);
  std::byte* scratch(std::size_t bytes);
  std::uint64_t scratch_bytes() const { return scratch_bytes_; }

  /// Uploads the input, and runs the job's `map` on it.
  void enqueue_map(const Stage& stage, const RowsView* sides, unsigned map_blocks);
  /// Puts the work that `kernels` enqueues next in its seat's order, and behind it the rest of the
  /// batch.
  void enqueue(const std::function<void()>& kernels);

  /// Whether all that was enqueued has run.
  bool idle() const { return finished_.reached(); }
  /// These two once idle. The time is that of the last thing enqueued.
  const BatchStatus& status() const { return *host_status_.as<BatchStatus>(); }
  double seconds() const { return finished_.seconds_since(began_); }
  /// Throws KernelIncomplete unless the kernels have mapped every row, and merged what they
  /// emitted.
  void check_work_done() const;
  /// Adds what the kernels counted and set aside.
  void add_news(MapNews& news);

  // These are for a batch whose status shows that it fitted. The lane must be idle again before
  // what they enqueue can be used.
  bool has_rows() const { return output_.rows(status()) > 0; }
  /// The first step of copying its rows to a block.
  Gather enqueue_measuring(Workbench& bench);
  void enqueue_copy(const Gather& rows, const DeviceBatch& to);
  /// To a pinned batch.
  std::shared_ptr<const HostBatch> enqueue_download();

  void drain() const noexcept { stream_.drain(); }
  /// Only when idle. False if it had none.
  bool free_device_memory();

 private:
  struct DeviceMemory {
    DeviceBuffer status;
    DeviceBuffer failed;
    DeviceBuffer text_extents;
    DeviceBuffer block_sums;
    /// The log's arrays.
    std::array<DeviceBuffer, 3> emits;
    std::vector<DeviceBuffer> scratch;
  };

  std::uint64_t most_rows() const;
  std::uint32_t* block_sums();

  Gpu& gpu_;
  WorkOrder& kernels_;
  Stream stream_{OrderedWithDefaultStream{}};
  Event began_{Event::timed};
  Event finished_{Event::timed};
  LaneInput input_;
  LaneOutput output_;
  Buffer host_status_;
  DeviceMemory device_;

  const JobType* type_ = nullptr;
  GpuSink sink_{};
  std::uint64_t max_failed_items_ = 0;
  bool is_dry_run_ = false;
  bool emits_ = false;
  std::size_t scratch_used_ = 0;
  std::uint64_t scratch_bytes_ = 0;
};

}  // namespace yoke::detail
