#pragma once

// Makes batches in device memory from the rows of others.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <yoke/cuda/kernel_interface.hpp>

#include "backends/cuda/rows/row_kernels.hpp"
#include "backends/cuda/rows/workbench.hpp"

namespace yoke::detail {

/// Consecutive rows of a batch that is spelled out.
struct DeviceSlice {
  std::shared_ptr<const DeviceBatch> batch;
  ItemRange rows;

  static DeviceSlice whole(std::shared_ptr<const DeviceBatch> batch) {
    const ItemRange all{0, batch->shape().rows()};
    return {std::move(batch), all};
  }
  ColumnView column(std::size_t index) const;
  /// Its share of the batch's.
  std::uint64_t bytes() const;
};

using DeviceSlices = std::vector<DeviceSlice>;

/// Throws OutOfDeviceMemory for more than kernels can number.
std::uint32_t count_rows(std::span<const DeviceSlice> slices);

/// Where the cells of a new column come from.
struct PickedColumn {
  std::vector<ColumnSlice> from;
  /// In device memory. Null for the first rows, in order.
  const std::uint32_t* rows = nullptr;
  /// Set if it is known that every cell has this size, blanks too.
  std::optional<std::uint64_t> row_bytes{};

  PickedColumn(std::span<const DeviceSlice> slices, std::size_t column,
               const std::uint32_t* picked = nullptr);
  explicit PickedColumn(const ColumnView& cells, const std::uint32_t* picked = nullptr);
};

/// The sizes of a column's cells, on their way from a kernel to the host.
class CellSizes {
 public:
  /// `measure` enqueues a kernel that writes them.
  CellSizes(Workbench& bench, std::uint32_t rows, const std::function<void(Word* sizes)>& measure);

  /// Where each cell begins, and the last ends.
  Word* offsets() const { return offsets_; }
  /// Once the stream has run. Cells of one size get no extents.
  BatchShape::ColumnShape shape() const;

 private:
  std::uint32_t rows_;
  Word* offsets_;
  /// Their sum, and whether they differ.
  std::span<const Word> summary_;
};

/// A copy in two steps, since the sizes of spans must reach the host before it can make room.
class Gather {
 public:
  Gather(Workbench& bench, const std::vector<PickedColumn>& columns, std::uint32_t rows);

  /// If so, the stream must run before the second step.
  bool awaits_sizes() const;
  BatchShape shape() const;
  /// `to` has that shape.
  void enqueue_copy(const DeviceBatch& to) const;
  /// Both steps. The copy is only enqueued.
  std::shared_ptr<const DeviceBatch> make() const;

 private:
  struct Part {
    PickedCells cells;
    std::uint64_t row_bytes = 0;
    std::uint64_t alignment = 1;
    /// These two unless the size of its cells was known.
    const unsigned char** addresses = nullptr;
    std::optional<CellSizes> sizes{};
  };

  Workbench& bench_;
  std::uint32_t rows_;
  std::vector<Part> parts_;
};

/// The columns of `slices` from `first_column` on.
std::vector<PickedColumn> pick_columns(std::span<const DeviceSlice> slices,
                                       const std::uint32_t* rows, std::size_t first_column = 0);

/// All their rows as one batch. There is at least one slice.
std::shared_ptr<const DeviceBatch> concatenate(Workbench& bench,
                                               std::span<const DeviceSlice> slices);

/// A column that `enqueue` writes with write_cells(). It lasts as long as `bench` does.
ColumnView write_column(Workbench& bench, std::uint32_t rows,
                        const std::function<void(const NewCells&)>& enqueue);

/// The numbers of `rows` in the order of their keys' bytes. Equal keys stay in order.
const std::uint32_t* order_by(Workbench& bench, const ColumnView& keys, std::uint32_t rows);
/// The same where prefixes come before the keys. It reorders `prefixed`.
const std::uint32_t* order_by_prefixes(Workbench& bench, PrefixedRow* prefixed,
                                       const ColumnView& keys, std::uint32_t rows);

}  // namespace yoke::detail
