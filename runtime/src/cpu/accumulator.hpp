#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <yoke/detail/cpu/exact_bins.hpp>

#include "job/keeper.hpp"
#include "job/segment_output.hpp"
#include "job/stage.hpp"

namespace yoke::detail {

/// What one thread's batches work with.
struct Workspace {
  /// What the job's `setup` returned.
  void* state = nullptr;
  std::vector<Buffer> scratch{};
  RowSorter sorter = RowSorter();
};

/// Makes `batch` fit for a stage's CPU code.
void prepare_for_cpu(const Stage& stage, HostBatch& batch);

/// One thread's share of an open segment, on the host. Runs the job's CPU code.
class Accumulator {
 public:
  explicit Accumulator(const Stage& stage);

  /// Folds in a batch that is prepared. Returns the bytes that it made, which bear on the next
  /// one's size.
  std::uint64_t fold(const HostBatch& batch, Workspace& workspace);

  /// Where emits go: for a transform, to `rows`.
  CpuSink sink(HostBatch* rows, MapNews& news);

  /// Empties the hash table if another batch like the last could take it past its memory.
  void limit_table();
  std::uint64_t keys() const { return table_ ? table_->size() : 0; }

  SegmentOutput seal() &&;

 private:
  void map(const HostBatch& batch, Workspace& workspace, HostBatch* rows);
  void empty_table();
  Keeper keeper() { return {*stage_, output_}; }

  const Stage* stage_;
  std::unique_ptr<KeyTable> table_;
  std::unique_ptr<ExactBins> bins_;
  std::uint64_t keys_before_batch_ = 0;
  SegmentOutput output_;
};

}  // namespace yoke::detail
