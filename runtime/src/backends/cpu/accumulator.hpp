#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include <yoke/detail/cpu/exact_bins.hpp>

#include "backends/cpu/batch_watch.hpp"
#include "job/emitted_rows.hpp"
#include "job/segment_output.hpp"
#include "job/segment_writer.hpp"
#include "job/stage.hpp"

namespace yoke::detail {

/// What one thread's batches work with.
struct Workspace {
  /// What the job's `setup` returned.
  void* state = nullptr;
  std::vector<Buffer> scratch{};
  RowSorter sorter = RowSorter();
  /// Null if batches always run to their end.
  BatchWatch* watch = nullptr;
};

/// Makes `batch` fit for a stage's CPU code.
void prepare_for_cpu(const Stage& stage, HostBatch& batch);

/// One thread's share of an open segment, on the host. Runs the job's CPU code.
class Accumulator {
 public:
  explicit Accumulator(const Stage& stage);

  /// Folds in a batch that is prepared, or as much of it as the workspace's watch allows. Returns
  /// the bytes that it made, which bear on the next one's size.
  std::uint64_t fold(const HostBatch& batch, Workspace& workspace);

  /// Where emits go: for a transform, to `rows`.
  CpuSink sink(EmittedRows* rows, MapNews& news);

  /// A full hash table is emptied into runs from inside an emit, where the job's code could catch a
  /// failure to spill. This throws that failure, once the code has returned.
  void check_spills() const;
  std::uint64_t keys() const { return table_ ? table_->known_keys() : 0; }

  /// For a transform: what has been folded in since the last call.
  SegmentOutput take_output() { return std::exchange(output_, {}); }
  SegmentOutput seal() &&;

 private:
  /// `position` orders a transform's rows. The parts of a screened batch all have the batch's.
  std::uint64_t map_and_keep(const HostBatch& batch, std::uint64_t position, Workspace& workspace);
  MapNews map(const HostBatch& batch, Workspace& workspace, EmittedRows* rows);
  void map_items(const HostBatch& batch, const MapInput& input, CpuSink to, BatchWatch* watch);
  /// Returns what SegmentWriter::keep_keys() does.
  bool empty_table();
  SegmentWriter writer() { return {*stage_, output_}; }

  const Stage* stage_;
  std::unique_ptr<KeyTable> table_;
  std::unique_ptr<ExactBins> bins_;
  std::exception_ptr spill_failure_;
  SegmentOutput output_;
};

}  // namespace yoke::detail
