#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/device_batch.hpp"
#include "backends/cuda/gpu.hpp"
#include "base/work_queue.hpp"
#include "store/device_block.hpp"

namespace yoke::detail {

/// Reads one GPU's blocks for the host. Threads of its own make the CUDA calls, so that whoever
/// asks needs no help from the feeding thread, keeps its current device, and can give up on a GPU
/// that hangs.
class BlockDownloads final : public BlockReader {
 public:
  /// On the feeding thread. A GPU that delivers nothing for `timeout_seconds` counts as lost.
  BlockDownloads(Gpu& gpu, std::shared_ptr<BlockLoss> loss, double timeout_seconds);

  BlockRows fetch(std::shared_ptr<const DeviceBlock> block, ItemRange rows) override;

  /// Since the last call.
  std::uint64_t take_bytes() { return bytes_.exchange(0); }
  /// On the feeding thread, before the GPU's memory goes. Waits for the downloads under way.
  void close();

 private:
  static constexpr std::uint32_t thread_count = 4;

  /// What one thread downloads with. It empties one buffer while the GPU fills the other.
  struct Channel {
    explicit Channel(Gpu& gpu);
    Stream stream;
    std::array<Buffer, 2> staging;
  };

  BlockRows fetch_here(const DeviceBlock& block, ItemRange rows);
  Block download(Channel& channel, const DeviceBatch& from, ItemRange rows);
  void download(Channel& channel, const void* from, std::size_t bytes, Buffer& to);

  int device_ = 0;
  std::shared_ptr<BlockLoss> loss_;
  double timeout_seconds_;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> pieces_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> idle_channels_;
  WorkQueue threads_{thread_count};
};

}  // namespace yoke::detail
