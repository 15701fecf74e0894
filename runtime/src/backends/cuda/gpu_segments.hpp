#pragma once

// Open segments in device memory.

#include <cstdint>
#include <memory>

#include "backends/cuda/device_batch.hpp"
#include "backends/cuda/gpu.hpp"
#include "backends/cuda/key_kernels.hpp"
#include "job/segment_output.hpp"
#include "job/stage.hpp"

namespace yoke::detail {

struct GpuState;

/// The base serves a transform, whose rows need no device memory between batches.
class GpuSegment {
 public:
  enum class Room : std::uint8_t { enough, rebuilt, emptied };

  explicit GpuSegment(GpuLimits limits) : limits_(limits) {}
  virtual ~GpuSegment() = default;

  /// Points `sink` at the segment's memory, and gives it the device's limits.
  virtual void bind(GpuSink& sink) const { sink.limits = limits_; }
  /// Rises whenever bind() would give something else.
  std::uint32_t generation() const { return generation_; }

  /// Hears how a batch of the present generation left the segment, and makes room for more.
  virtual Room make_room(const BatchStatus&) { return Room::enough; }
  virtual std::uint64_t keys() const { return 0; }

  /// What it has moved to the host so far.
  SegmentOutput& output() { return output_; }

  /// For a value or dense job, with no batch of this segment in flight: moves its cells to
  /// output().
  virtual void download() {}
  /// In place of that, for a dense job: its cells as one row on the device.
  virtual std::shared_ptr<const DeviceBatch> take_cells() { return nullptr; }
  /// For a keyed job: what its table holds now.
  virtual DeviceKeys table_keys() { return {}; }

 protected:
  SegmentOutput output_;
  std::uint32_t generation_ = 0;

 private:
  GpuLimits limits_;
};

/// Lets the kernels of a job of `type` use all the shared memory that the device has for a block.
GpuLimits fit_kernels_to_device(const Gpu& gpu, const JobType& type);

/// `map_blocks` is the largest grid of the map kernel. Throws OutOfDeviceMemory.
std::unique_ptr<GpuSegment> open_gpu_segment(GpuState& state, WorkOrder& kernels,
                                             const Stage& stage, unsigned map_blocks,
                                             std::uint64_t room_bytes);

}  // namespace yoke::detail
