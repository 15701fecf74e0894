#include "steps/joined_rows.hpp"

#include <algorithm>
#include <cstring>

#include "shuffle/gather.hpp"

namespace yoke::detail {

/// A column of the output: where its cells lie, and which of them the pairs want.
struct JoinedRows::PickedColumn {
  std::vector<const Column*> from;
  std::span<const RowRef> rows;

  std::uint64_t bytes_of(ItemRange pairs) const {
    const auto is_like_first = [&](const Column* column) {
      return column->layout == Layout::even && column->row_bytes == from.front()->row_bytes;
    };
    if (std::ranges::all_of(from, is_like_first)) return pairs.size() * from.front()->row_bytes;
    std::uint64_t bytes = pairs.size() * sizeof(Extent);
    for (const RowRef row : rows.subspan(pairs.begin, pairs.size()))
      bytes += from[row.slice]->cell(row.row).size();
    return bytes;
  }
};

JoinedRows::JoinedRows(const JoinRows& step, const StepCall& call) : step_(step), call_(call) {
  pending_.reset(step.key.size() + step.left.size() + step.right.size() +
                 (step.keeps_unmatched ? 1 : 0));
}

void JoinedRows::flush() {
  if (pending_.rows() == 0) return;
  call_.keep_block(pending_.copy());
  pending_.reset(pending_.columns.size());
}

/// Halves `pairs` until their rows make a block of modest size, however wide they are.
void JoinedRows::add_blocks(const std::vector<PickedColumn>& columns, ItemRange pairs) {
  std::uint64_t bytes = 0;
  for (const PickedColumn& column : columns) bytes += column.bytes_of(pairs);
  if (bytes > call_.block_bytes() && pairs.size() > 1) {
    const std::uint64_t middle = pairs.begin + pairs.size() / 2;
    add_blocks(columns, {pairs.begin, middle});
    return add_blocks(columns, {middle, pairs.end});
  }
  HostBatch rows;
  rows.reset(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i)
    gather(columns[i].from, columns[i].rows.subspan(pairs.begin, pairs.size()), rows.columns[i]);
  if (bytes < call_.block_bytes() / 32) {
    BatchWriter(pending_).append(rows, 0, rows.rows());
    return call_.keep_if_large(pending_);
  }
  flush();
  call_.keep_block(std::move(rows));
}

std::vector<const Column*> JoinSide::column(std::size_t index) const {
  std::vector<const Column*> columns;
  columns.reserve(batches.size() + 1);
  for (const HostBatch* batch : batches) columns.push_back(&batch->columns[first_column + index]);
  return columns;
}

void JoinedRows::add(const JoinSide& left, const JoinSide& right, const RowPairs& pairs) {
  if (pairs.size() == 0) return;
  std::vector<PickedColumn> columns;
  columns.reserve(step_.key.size() + step_.left.size() + step_.right.size());
  for (std::size_t i = 0; i < step_.key.size() + step_.left.size(); ++i)
    columns.push_back({left.column(i), pairs.left});
  for (std::size_t i = 0; i < step_.right.size(); ++i)
    columns.push_back({right.column(step_.key.size() + i), pairs.right});
  if (!step_.keeps_unmatched) return add_blocks(columns, {0, pairs.size()});

  // The row that none() refers to, and then a column with false and true.
  HostBatch blanks;
  blanks.reset(step_.right.size() + 1);
  for (std::size_t i = 0; i < step_.right.size(); ++i) {
    const std::size_t bytes = step_.right[i].is_span ? 0 : step_.right[i].element_bytes;
    std::memset(blanks.columns[i].extend(1, bytes), 0, bytes);
    columns[columns.size() - step_.right.size() + i].from.push_back(&blanks.columns[i]);
  }
  for (const bool matched : {false, true}) blanks.columns.back().push(&matched, sizeof matched);
  std::vector<RowRef> flags(pairs.size());
  for (std::size_t i = 0; i < flags.size(); ++i)
    flags[i].row = pairs.right[i].slice != right.none().slice ? 1 : 0;
  columns.push_back({{&blanks.columns.back()}, flags});
  add_blocks(columns, {0, pairs.size()});
}

}  // namespace yoke::detail
