#include "shuffle/row_keys.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include <yoke/api/error.hpp>

#include "shuffle/cells.hpp"
#include "shuffle/key_hash.hpp"

namespace yoke::detail {
namespace {

using KeyHash = std::uint32_t;
using SpanLength = std::uint32_t;

/// Gives `keys` a row of the right size for each of `rows`.
void lay_out_keys(const HostBatch& rows, std::span<const ColumnType> key, Column& keys) {
  std::uint64_t fixed_bytes = sizeof(KeyHash);
  std::vector<Cells> ragged;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const Column& column = rows.columns[i];
    if (key[i].is_span) fixed_bytes += sizeof(SpanLength);
    if (column.layout == Layout::even) {
      fixed_bytes += column.row_bytes;
    } else {
      ragged.emplace_back(column);
    }
  }
  if (ragged.empty()) return static_cast<void>(keys.extend(rows.rows(), fixed_bytes));

  keys.layout = Layout::ragged;
  keys.rows = rows.rows();
  keys.extents.resize(keys.rows * sizeof(Extent));
  std::uint64_t bytes = 0;
  for (std::uint64_t row = 0; Extent & extent : std::span(keys.extents.as<Extent>(), keys.rows)) {
    extent.begin = static_cast<std::uint32_t>(bytes);
    bytes += fixed_bytes;
    for (const Cells& cells : ragged) bytes += cells[row].size();
    extent.end = static_cast<std::uint32_t>(bytes);
    ++row;
  }
  if (bytes > std::numeric_limits<std::uint32_t>::max())
    throw Error("keys of different lengths fill more than 4 GiB in one batch");
  keys.data.resize(bytes);
}

}  // namespace

Column hashed_keys(const HostBatch& rows, std::span<const ColumnType> key) {
  Column keys(heap());
  const std::uint64_t count = rows.rows();
  if (count == 0) return keys;
  lay_out_keys(rows, key, keys);
  const std::vector<Cells> parts(rows.columns.begin(), rows.columns.begin() + std::ssize(key));
  const Cells packed(keys);
  std::byte* const first = keys.data.data();

  // A key is hashed some time after it was packed, once the stores of its parts have landed.
  constexpr std::uint64_t step_rows = 256;
  std::byte* next = first;
  for (std::uint64_t begin = 0; begin < count; begin += step_rows) {
    const std::uint64_t end = std::min(count, begin + step_rows);
    for (std::uint64_t row = begin; row < end; ++row) {
      next += sizeof(KeyHash);
      for (std::size_t i = 0; i < key.size(); ++i) {
        const Span<std::byte> cell = parts[i][row];
        const auto length = static_cast<SpanLength>(cell.size());
        std::memcpy(next, &length, sizeof length);
        if (key[i].is_span) next += sizeof length;
        copy_cell(next, cell.data(), cell.size());
        next += cell.size();
      }
    }
    for (std::uint64_t row = begin; row < end; ++row) {
      const Span<std::byte> cell = packed[row];
      const auto hash = static_cast<KeyHash>(
          hash_of(cell.subspan(sizeof(KeyHash), cell.size() - sizeof(KeyHash))));
      std::memcpy(first + (cell.data() - first), &hash, sizeof hash);
    }
  }
  return keys;
}

}  // namespace yoke::detail
