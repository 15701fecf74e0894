#include "shuffle/gather.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include <yoke/api/error.hpp>

namespace yoke::detail {
namespace {

constexpr std::size_t prefetch_distance = 16;

/// May read and write into the slack of a Buffer, so rows must be written in order.
void copy_cell(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t step = 16;
  if (bytes > 16 * step) return static_cast<void>(std::memcpy(to, from, bytes));
  std::size_t at = 0;
  do {
    std::memcpy(to + at, from + at, step);
  } while ((at += step) < bytes);
}

void gather_even(std::span<const Column* const> from, std::span<const RowRef> rows, Column& to) {
  const std::uint64_t bytes = from.front()->row_bytes;
  std::vector<const std::byte*> bases;
  bases.reserve(from.size());
  for (const Column* column : from) bases.push_back(column->data.data());
  std::byte* next = to.extend(rows.size(), bytes);
  if (bytes == 0) return;
  for (std::size_t i = 0; i < rows.size(); ++i, next += bytes) {
    const RowRef ahead = rows[std::min(i + prefetch_distance, rows.size() - 1)];
    __builtin_prefetch(bases[ahead.slice] + ahead.row * bytes);
    __builtin_prefetch(bases[ahead.slice] + ahead.row * bytes + bytes - 1);
    copy_cell(next, bases[rows[i].slice] + rows[i].row * bytes, bytes);
  }
}

void gather_ragged(std::span<const Column* const> from, std::span<const RowRef> rows, Column& to) {
  to.layout = Layout::ragged;
  to.rows = rows.size();
  auto* const extents = reinterpret_cast<Extent*>(to.extents.extend(rows.size() * sizeof(Extent)));
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    extents[i].begin = static_cast<std::uint32_t>(bytes);
    bytes += from[rows[i].slice]->cell(rows[i].row).size();
    extents[i].end = static_cast<std::uint32_t>(bytes);
  }
  if (bytes > std::numeric_limits<std::uint32_t>::max()) {
    throw Error("spans of different lengths fill more than 4 GiB in one partition");
  }
  std::byte* const data = to.data.extend(bytes);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const RowRef ahead = rows[std::min(i + prefetch_distance, rows.size() - 1)];
    __builtin_prefetch(from[ahead.slice]->cell(ahead.row).data());
    const Span<std::byte> cell = from[rows[i].slice]->cell(rows[i].row);
    if (!cell.empty()) copy_cell(data + extents[i].begin, cell.data(), cell.size());
  }
}

}  // namespace

void gather(std::span<const Column* const> from, std::span<const RowRef> rows, Column& to) {
  if (rows.empty()) return;
  const bool even = std::ranges::all_of(from, [&](const Column* column) {
    return column->layout == Layout::even && column->row_bytes == from.front()->row_bytes;
  });
  even ? gather_even(from, rows, to) : gather_ragged(from, rows, to);
}

HostBatch gather(std::span<const Slice> slices, std::span<const RowRef> rows,
                 std::size_t first_column) {
  HostBatch gathered;
  gathered.reset(slices.front().block->columns.size() - first_column);
  std::vector<const Column*> from(slices.size());
  for (std::size_t column = 0; column < gathered.columns.size(); ++column) {
    for (std::size_t i = 0; i < slices.size(); ++i)
      from[i] = &slices[i].block->columns[first_column + column];
    gather(from, rows, gathered.columns[column]);
  }
  return gathered;
}

HostBatch sort_into_run(const Column& keys, const HostBatch& items, RowSorter& sorter,
                        std::uint64_t most_rows) {
  const RowSorter::Keys all{&keys, {0, keys.rows}};
  const std::span<const RowRef> rows = sorter.sort({&all, 1}).first(std::min(keys.rows, most_rows));
  HostBatch run;
  run.reset(1 + items.columns.size());
  for (std::size_t column = 0; column < run.columns.size(); ++column) {
    const Column* const from = column == 0 ? &keys : &items.columns[column - 1];
    gather({&from, 1}, rows, run.columns[column]);
  }
  return run;
}

}  // namespace yoke::detail
