#include "backends/cuda/rows/gather.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace yoke::detail {

ColumnView DeviceSlice::column(std::size_t index) const {
  ColumnView view = batch->rows().columns[index];
  if (view.extents != nullptr) {
    view.extents += rows.begin;
  } else {
    view.data += rows.begin * view.row_bytes;
  }
  return view;
}

std::uint64_t DeviceSlice::bytes() const {
  const BatchShape& shape = batch->shape();
  return rows.empty() ? 0 : (shape.bytes() / shape.rows() + 1) * rows.size();
}

std::uint32_t count_rows(std::span<const DeviceSlice> slices) {
  constexpr std::uint64_t most_rows = std::uint64_t{1} << 31;
  std::uint64_t rows = 0;
  for (const DeviceSlice& slice : slices) rows += slice.rows.size();
  if (rows > most_rows) throw OutOfDeviceMemory("a batch would have over 2^31 rows");
  return static_cast<std::uint32_t>(rows);
}

PickedColumn::PickedColumn(std::span<const DeviceSlice> slices, std::size_t column,
                           const std::uint32_t* picked)
    : rows(picked) {
  std::uint32_t end = 0;
  for (const DeviceSlice& slice : slices)
    from.push_back({slice.column(column), end += static_cast<std::uint32_t>(slice.rows.size())});
  const auto is_like_first = [&](const ColumnSlice& it) {
    return it.cells.extents == nullptr && it.cells.row_bytes == from.front().cells.row_bytes;
  };
  if (!from.empty() && std::ranges::all_of(from, is_like_first))
    row_bytes = from.front().cells.row_bytes;
}

PickedColumn::PickedColumn(const ColumnView& cells, const std::uint32_t* picked)
    : from{{cells}}, rows(picked) {
  if (cells.extents == nullptr) row_bytes = cells.row_bytes;
}

CellSizes::CellSizes(Workbench& bench, std::uint32_t rows,
                     const std::function<void(Word*)>& measure)
    : rows_(rows), offsets_(bench.make_zeros<Word>(std::size_t{rows} + 2)) {
  measure(offsets_);
  bench.run(exclusive_sum, offsets_, rows + 1);
  compare_sizes(offsets_, rows, offsets_ + rows + 1, bench.grid(rows));
  summary_ = bench.enqueue_read(offsets_ + rows, 2);
}

BatchShape::ColumnShape CellSizes::shape() const {
  const Word bytes = summary_[0];
  if (summary_[1] == 0)
    return {.rows = rows_, .row_bytes = bytes / std::max(rows_, 1U), .data_bytes = bytes};
  if (bytes > std::numeric_limits<std::uint32_t>::max())
    throw OutOfDeviceMemory("spans of different lengths fill more than 4 GiB in one batch");
  return {.layout = Layout::ragged,
          .rows = rows_,
          .data_bytes = bytes,
          .extent_bytes = rows_ * sizeof(Extent)};
}

Gather::Gather(Workbench& bench, const std::vector<PickedColumn>& columns, std::uint32_t rows)
    : bench_(bench), rows_(rows) {
  for (const PickedColumn& column : columns) {
    Part& part = parts_.emplace_back(Part{{.rows = column.rows, .count = rows}});
    if (column.from.size() == 1) part.cells.only = column.from.front().cells;
    if (column.from.size() > 1) {
      part.cells.slices = bench.upload(column.from);
      part.cells.slice_count = static_cast<std::uint32_t>(column.from.size());
    }
    if (column.row_bytes) {
      std::uint64_t bits = (part.row_bytes = *column.row_bytes) | 16;
      for (const ColumnSlice& slice : column.from)
        bits |= reinterpret_cast<std::uintptr_t>(slice.cells.data);
      part.alignment = std::uint64_t{1} << std::countr_zero(bits);
      // Many threads copy a wide cell, and should not each search the slices for it.
      if (part.cells.slices != nullptr && part.row_bytes >= 4 * piece_bytes(part.alignment)) {
        auto* const addresses = bench.make<const unsigned char*>(rows);
        locate_cells(part.cells, addresses, nullptr, bench.grid(rows));
        part.cells.addresses = addresses;
      }
      continue;
    }
    part.addresses = bench.make<const unsigned char*>(rows);
    part.sizes.emplace(bench, rows, [&](Word* sizes) {
      locate_cells(part.cells, part.addresses, sizes, bench.grid(rows));
    });
  }
}

bool Gather::awaits_sizes() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return part.sizes.has_value(); });
}

BatchShape Gather::shape() const {
  BatchShape shape;
  for (const Part& part : parts_) {
    shape.columns.push_back(part.sizes
                                ? part.sizes->shape()
                                : BatchShape::ColumnShape{.rows = rows_,
                                                          .row_bytes = part.row_bytes,
                                                          .data_bytes = rows_ * part.row_bytes});
  }
  return shape;
}

void Gather::enqueue_copy(const DeviceBatch& to) const {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    const std::uint64_t bytes = to.shape().columns[i].data_bytes;
    if (bytes == 0) continue;
    if (part.sizes) {
      copy_located_cells(part.addresses, part.sizes->offsets(), rows_, to.data_of(i),
                         to.extents_of(i), bench_.grid(std::max<std::uint64_t>(bytes / 16, rows_)));
    } else if (part.cells.slices == nullptr && part.cells.rows == nullptr) {
      bench_.stream().copy(to.data_of(i), part.cells.only.data, bytes, cudaMemcpyDeviceToDevice);
    } else {
      copy_even_cells(part.cells, part.row_bytes, part.alignment, to.data_of(i),
                      bench_.grid(bytes / piece_bytes(part.alignment) + 1));
    }
  }
}

std::shared_ptr<const DeviceBatch> Gather::make() const {
  if (awaits_sizes()) bench_.wait();
  const std::shared_ptr<DeviceBatch> batch = bench_.make_batch(shape());
  enqueue_copy(*batch);
  return batch;
}

std::vector<PickedColumn> pick_columns(std::span<const DeviceSlice> slices,
                                       const std::uint32_t* rows, std::size_t first_column) {
  std::vector<PickedColumn> columns;
  for (std::size_t i = first_column; i < slices.front().batch->shape().columns.size(); ++i)
    columns.emplace_back(slices, i, rows);
  return columns;
}

std::shared_ptr<const DeviceBatch> concatenate(Workbench& bench,
                                               std::span<const DeviceSlice> slices) {
  return Gather(bench, pick_columns(slices, nullptr), count_rows(slices)).make();
}

ColumnView write_column(Workbench& bench, std::uint32_t rows,
                        const std::function<void(const NewCells&)>& enqueue) {
  const CellSizes sizes(bench, rows, [&](Word* to) { enqueue({.rows = rows, .offsets = to}); });
  bench.wait();
  const std::shared_ptr<DeviceBatch> batch = bench.make_batch({.columns = {sizes.shape()}});
  const ColumnView column = *batch->rows().columns;
  enqueue({rows, batch->data_of(0), sizes.offsets(), batch->extents_of(0), column.row_bytes});
  return column;
}

const std::uint32_t* order_by(Workbench& bench, const ColumnView& keys, std::uint32_t rows) {
  if (keys.extents != nullptr || keys.row_bytes == 0 || keys.row_bytes > sizeof(Word)) {
    auto* const prefixed = bench.make<PrefixedRow>(rows);
    make_prefixes(keys, rows, prefixed, bench.grid(rows));
    return order_by_prefixes(bench, prefixed, keys, rows);
  }
  RowsByWord arrays{bench.make<Word>(rows), bench.make<Word>(rows), bench.make<std::uint32_t>(rows),
                    bench.make<std::uint32_t>(rows)};
  make_words(keys, rows, arrays, bench.grid(rows));
  bench.run(radix_sort, arrays, rows, static_cast<int>(8 * keys.row_bytes));
  return arrays.rows;
}

const std::uint32_t* order_by_prefixes(Workbench& bench, PrefixedRow* prefixed,
                                       const ColumnView& keys, std::uint32_t rows) {
  bench.run(merge_sort, prefixed, rows, keys);
  auto* const order = bench.make<std::uint32_t>(rows);
  drop_prefixes(prefixed, rows, order, bench.grid(rows));
  return order;
}

}  // namespace yoke::detail
