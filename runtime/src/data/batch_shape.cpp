#include "data/batch_shape.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/text_split.hpp"

namespace yoke::detail {

BatchShape BatchShape::of(const HostBatch& batch) {
  BatchShape shape{
      {}, batch.origins.size(), batch.first_index, batch.places_are_bytes, batch.bad_rows};
  for (const Column& column : batch.columns) {
    shape.columns.push_back({column.layout, column.rows, column.row_bytes, column.first_number,
                             column.data.size(), column.extents.size()});
  }
  return shape;
}

HostBatch BatchShape::make_batch() const {
  HostBatch batch;
  batch.reset(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Column& column = batch.columns[i];
    column.layout = columns[i].layout;
    column.rows = columns[i].rows;
    column.row_bytes = columns[i].row_bytes;
    column.first_number = columns[i].first_number;
    column.data.resize(columns[i].data_bytes);
    column.extents.resize(columns[i].extent_bytes);
  }
  batch.origins.resize(origin_bytes);
  batch.first_index = first_index;
  batch.places_are_bytes = places_are_bytes;
  batch.bad_rows = bad_rows;
  return batch;
}

std::uint64_t BatchShape::bytes() const {
  std::uint64_t total = 0;
  for (const ColumnShape& column : columns) total += column.data_bytes + column.extent_bytes;
  return total;
}

bool BatchShape::has_unsplit_text() const {
  return columns.front().layout == Layout::words || columns.front().layout == Layout::lines;
}

bool BatchShape::is_spelled_out() const {
  return !has_unsplit_text() &&
         std::ranges::count(columns, Layout::numbers, &ColumnShape::layout) == 0;
}

void spell_out(HostBatch& batch) {
  split_text(batch);
  for (Column& column : batch.columns) {
    if (column.layout != Layout::numbers) continue;
    column.layout = Layout::even;
    const std::uint64_t rows = std::exchange(column.rows, 0);
    auto* numbers = reinterpret_cast<std::uint64_t*>(column.extend(rows, sizeof(std::uint64_t)));
    std::iota(numbers, numbers + rows, column.first_number);
  }
}

}  // namespace yoke::detail
