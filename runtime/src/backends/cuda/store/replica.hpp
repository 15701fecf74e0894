#pragma once

#include <memory>
#include <utility>

#include "backends/cuda/rows/gather.hpp"
#include "device/peer_steps.hpp"
#include "store/device_store.hpp"

namespace yoke::detail {

/// Rows of a result, or of runs, that came from another GPU.
class Replica final : public BlockMemory {
 public:
  Replica(std::shared_ptr<const DeviceBatch> rows, ReplicaContents contents)
      : rows_(std::move(rows)), contents_(std::move(contents)) {}

  const BatchShape& shape() const override { return rows_->shape(); }
  HostBatch to_host() const override { return rows_->to_host(); }

  /// Calls `visit(piece, its rows, the range of keys)` for all that `store` has of `dataset`.
  template <class Visit>
  static void for_each_piece(DeviceStore& store, DatasetId dataset, Visit visit) {
    for (const auto& [id, block] : store.replicas().of(dataset)) {
      const auto& replica = static_cast<const Replica&>(*block);
      DeviceSlice slice{{block, replica.rows_.get()}, {}};
      for (const ReplicaContents::Piece& piece : replica.contents_.pieces) {
        slice.rows = {slice.rows.end, slice.rows.end + piece.rows};
        visit(piece, slice, replica.contents_.keys);
      }
    }
  }

 private:
  std::shared_ptr<const DeviceBatch> rows_;
  ReplicaContents contents_;
};

}  // namespace yoke::detail
