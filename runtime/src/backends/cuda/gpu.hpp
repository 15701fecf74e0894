#pragma once

#include <algorithm>
#include <cstdint>

#include <yoke/cuda/kernel_interface.hpp>

#include "backends/cuda/memory.hpp"
#include "backends/cuda/pinned_pool.hpp"
#include "backends/cuda/stream.hpp"
#include "data/batch_pool.hpp"
#include "device/usage.hpp"

namespace yoke::detail {

/// What all the lanes and segments of one GPU share. Its device must be the thread's current one.
class Gpu {
 public:
  Gpu(std::uint64_t memory_bytes, unsigned multiprocessors);

  MemoryPool memory;
  PinnedPool pinned;
  /// What readers fill for uploads, and what they empty after downloads.
  BatchPool inputs{pinned};
  BatchPool outputs{pinned};
  /// For side data, and for making, growing and sealing segments.
  Stream control;

  /// Uploads share one engine anyway. In one order, each can be timed without its wait for that.
  WorkOrder uploads;
  /// For the feeding thread to sleep on.
  Event alarm{Event::sleepy};
  CopiedBytes copied;
  /// Of map stages.
  std::uint32_t open_runs = 0;

  /// Host memory must be pinned.
  void enqueue_upload(const Stream& stream, void* device, const void* from, std::size_t bytes) {
    stream.copy(device, from, bytes, cudaMemcpyHostToDevice);
    copied.up += bytes;
  }
  void enqueue_download(const Stream& stream, void* to, const void* device, std::size_t bytes) {
    stream.copy(to, device, bytes, cudaMemcpyDeviceToHost);
    copied.down += bytes;
  }

  /// The most blocks that the device holds at once, at `per_multiprocessor` each.
  unsigned resident_blocks(unsigned per_multiprocessor = 4) const {
    return multiprocessors_ * per_multiprocessor;
  }
  /// A grid for a grid-stride loop of `steps`.
  static GpuLaunch grid(std::uint64_t steps, unsigned most_blocks, const Stream& stream) {
    const std::uint64_t blocks = (steps + block_threads - 1) / block_threads;
    return {static_cast<unsigned>(std::clamp<std::uint64_t>(blocks, 1, most_blocks)), stream.get()};
  }

  /// These go through pinned memory on the control stream, and wait for it.
  void upload(void* device, const Buffer& from);
  Buffer download(const void* device, std::size_t bytes);

 private:
  unsigned multiprocessors_;
  Buffer staging_;
};

}  // namespace yoke::detail
