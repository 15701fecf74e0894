#pragma once

#include <cstdint>
#include <vector>

#include "job/segment_writer.hpp"

namespace yoke::detail {

/// One batch, on the thread of some device.
struct StepCall {
  const Stage& stage;
  /// Spelled out. In a stage over partitions it has one, whose number is `first_index`.
  const HostBatch& batch;
  const SegmentWriter& writer;
  RowSorter& sorter;

  std::vector<Slice> read(const CutRange& range) const {
    return read(*partitions_of(stage.plan.step), range);
  }
  std::vector<Slice> read(const RunLayout& runs, const CutRange& range) const;
  CutRange partition() const {
    return partitions_of(stage.plan.step)->partition(batch.first_index);
  }

  /// The size at which output is cut into blocks.
  std::uint64_t block_bytes() const;
  void keep_block(HostBatch rows) const;
  /// Keeps `rows`, and empties them, once they are enough for a block.
  void keep_if_large(HostBatch& rows) const;
};

/// The code of a stage that is the runtime's own.
class HostStep {
 public:
  virtual ~HostStep() = default;
  /// Many threads call at once. Returns the bytes that it made, which bear on the next batch's
  /// size.
  virtual std::uint64_t run(const StepCall& call) const = 0;
};

}  // namespace yoke::detail
