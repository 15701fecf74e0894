#pragma once

#include <functional>
#include <memory>

#include "backends/cuda/operators/join_kernels.hpp"
#include "backends/cuda/rows/gather.hpp"
#include "job/steps.hpp"

namespace yoke::detail {

/// One side of a join in a GPU's memory, with a hash table of its keys.
class GpuJoinTable {
 public:
  using Take = std::function<void(const std::shared_ptr<const DeviceBatch>& joined)>;

  /// Copies the columns of `slices` from `first_column` on, and waits. `key` has the types of the
  /// first of those. Throws DeviceUnfit.
  GpuJoinTable(Gpu& gpu, const Stream& stream, std::span<const DeviceSlice> slices,
               std::size_t first_column, const Schema& key);

  /// Gives `take` the rows that `step` makes, in batches of about `most_bytes`. They come in the
  /// order of `probing`, whose columns begin with the key, and then in the order of the table's.
  void join(Workbench& bench, const JoinRows& step, const DeviceSlice& probing,
            std::uint64_t most_bytes, const Take& take) const;

 private:
  void make_table(Workbench& bench, const Schema& key);
  std::vector<PickedColumn> pick(const JoinRows& step, const DeviceSlice& probing,
                                 const RowPairArrays& pairs) const;

  /// None, or one with all the rows.
  DeviceSlices rows_;
  DeviceBuffer slots_;
  DeviceBuffer arena_;
  DeviceBuffer sorted_rows_;
  DeviceBuffer rows_by_slot_;
  JoinIndex index_;
};

}  // namespace yoke::detail
