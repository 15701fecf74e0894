#pragma once

#include <memory>
#include <optional>

#include "backends/cuda/lane.hpp"
#include "backends/cuda/store/block_keeper.hpp"

namespace yoke::detail {

/// Takes the rows of one batch of a transform out of their lane: into a block on the GPU, or where
/// there is no room for one, to pinned memory.
class RowsExit {
 public:
  /// `keeper` is null if the rows may not stay.
  RowsExit(Gpu& gpu, Lane& lane, BlockKeeper* keeper)
      : lane_(lane), keeper_(keeper), bench_(gpu, lane.stream()) {}

  /// Call whenever the lane is idle, until it has enqueued nothing more, and returns false.
  bool enqueue_next();

  /// From the last step on, one of these is set.
  const std::shared_ptr<const DeviceBatch>& kept() const { return kept_; }
  const std::shared_ptr<const HostBatch>& downloaded() const { return downloaded_; }

 private:
  bool enqueue_keeping();

  Lane& lane_;
  BlockKeeper* keeper_;
  Workbench bench_;
  std::optional<Gather> gather_;
  std::shared_ptr<const DeviceBatch> kept_;
  std::shared_ptr<const HostBatch> downloaded_;
};

}  // namespace yoke::detail
