#include "shuffle/gather.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include <yoke/api/error.hpp>

#include "shuffle/cells.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t prefetch_distance = 32;

/// `Bytes` is the size of a row, or 0 for any size.
template <std::size_t Bytes>
void copy_rows(const std::byte* const* bases, std::span<const RowRef> rows, std::size_t bytes,
               std::byte* to) {
  if constexpr (Bytes > 0) bytes = Bytes;
  for (std::size_t i = 0; i < rows.size(); ++i, to += bytes) {
    const RowRef ahead = rows[std::min(i + prefetch_distance, rows.size() - 1)];
    __builtin_prefetch(bases[ahead.slice] + ahead.row * bytes);
    if (Bytes == 0) __builtin_prefetch(bases[ahead.slice] + ahead.row * bytes + bytes - 1);
    const std::byte* const row = bases[rows[i].slice] + rows[i].row * bytes;
    Bytes > 0 ? static_cast<void>(std::memcpy(to, row, Bytes)) : copy_cell(to, row, bytes);
  }
}

void gather_even(std::span<const Column* const> from, std::span<const RowRef> rows, Column& to) {
  const std::uint64_t bytes = from.front()->row_bytes;
  std::vector<const std::byte*> bases;
  bases.reserve(from.size());
  for (const Column* column : from) bases.push_back(column->data.data());
  std::byte* const first = to.extend(rows.size(), bytes);
  const auto copy = bytes == 8 ? copy_rows<8> : bytes == 4 ? copy_rows<4> : copy_rows<0>;
  if (bytes > 0) copy(bases.data(), rows, bytes, first);
}

void gather_ragged(std::span<const Column* const> from, std::span<const RowRef> rows, Column& to) {
  std::vector<Cells> cells;
  cells.reserve(from.size());
  for (const Column* column : from) cells.emplace_back(*column);
  to.layout = Layout::ragged;
  to.rows = rows.size();

  // Until its bytes are copied, each row's extent holds their address.
  static_assert(sizeof(Extent) == sizeof(const std::byte*));
  std::byte* const places = to.extents.extend(rows.size() * sizeof(Extent));
  const auto sizes = std::make_unique_for_overwrite<std::uint32_t[]>(rows.size());
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const RowRef ahead = rows[std::min(i + prefetch_distance, rows.size() - 1)];
    cells[ahead.slice].prefetch_place(ahead.row);
    const Span<std::byte> cell = cells[rows[i].slice][rows[i].row];
    const std::byte* const address = cell.data();
    std::memcpy(places + i * sizeof(Extent), static_cast<const void*>(&address), sizeof(Extent));
    sizes[i] = static_cast<std::uint32_t>(cell.size());
    bytes += cell.size();
  }
  if (bytes > std::numeric_limits<std::uint32_t>::max()) {
    throw Error("spans of different lengths fill more than 4 GiB in one partition");
  }
  std::byte* const data = to.data.extend(bytes);
  const auto address_of = [&](std::size_t i) {
    return load_bytes<const std::byte*>(places + i * sizeof(Extent));
  };
  Extent extent{};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    __builtin_prefetch(address_of(std::min(i + prefetch_distance, rows.size() - 1)));
    extent = {extent.end, extent.end + sizes[i]};
    copy_cell(data + extent.begin, address_of(i), sizes[i]);
    std::memcpy(places + i * sizeof(Extent), &extent, sizeof extent);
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
