#pragma once

#include <memory>

#include "backends/cuda/gpu_paths.hpp"
#include "backends/cuda/rows/workbench.hpp"
#include "backends/cuda/store/block_downloads.hpp"
#include "job/segment_output.hpp"
#include "job/stage.hpp"
#include "store/device_store.hpp"

namespace yoke::detail {

/// Puts what a GPU has made into its segment. It stays in the GPU's store if that has room, and is
/// otherwise downloaded. A batch's spans must lie side by side.
class BlockKeeper {
 public:
  using Batch = std::shared_ptr<const DeviceBatch>;

  BlockKeeper(Gpu& gpu, DeviceStore& store, GpuPaths& paths, double timeout_seconds)
      : gpu_(gpu), store_(store), paths_(paths), timeout_seconds_(timeout_seconds) {}
  BlockKeeper(const BlockKeeper&) = delete;
  BlockKeeper& operator=(const BlockKeeper&) = delete;
  ~BlockKeeper() { close(); }

  void report_losses_to(std::shared_ptr<BlockLoss> loss) { loss_ = std::move(loss); }
  void close();
  /// Since the last call.
  std::uint64_t take_downloaded_bytes() { return downloads_ ? downloads_->take_bytes() : 0; }

  /// Whether the stage's output may stay here.
  bool may_keep(const Stage& stage);
  bool make_room(std::uint64_t bytes) { return store_.make_room_for_own(bytes); }

  /// `position` is the first input position of the batch. The work that fills `rows` has ended.
  void keep_rows(const Stage& stage, std::uint64_t position, const Batch& rows,
                 SegmentOutput& output);
  /// The work that fills `run` is enqueued on `bench`.
  void keep_run(const Stage& stage, std::uint64_t position, const Batch& run, Workbench& bench,
                SegmentOutput& output);

 private:
  /// Null if the rows cannot stay.
  std::shared_ptr<const DeviceBlock> keep(const Stage& stage, const Batch& rows,
                                          SegmentOutput& output);

  Gpu& gpu_;
  DeviceStore& store_;
  GpuPaths& paths_;
  double timeout_seconds_;
  std::shared_ptr<BlockLoss> loss_;
  /// Null until a stage may keep something.
  std::shared_ptr<BlockDownloads> downloads_;
};

}  // namespace yoke::detail
