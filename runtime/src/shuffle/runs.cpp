#include "shuffle/runs.hpp"

#include <algorithm>
#include <functional>
#include <random>
#include <tuple>
#include <utility>

namespace yoke::detail {
namespace {

constexpr std::uint64_t usual_samples = 64;
constexpr std::uint64_t least_spacing_bytes = 256;

/// The first of `rows` of which `is_before` is false.
template <class IsBefore>
std::uint64_t first_after(ItemRange rows, IsBefore is_before) {
  while (!rows.empty()) {
    const std::uint64_t middle = rows.begin + rows.size() / 2;
    if (is_before(middle)) {
      rows.begin = middle + 1;
    } else {
      rows.end = middle;
    }
  }
  return rows.begin;
}

std::uint64_t row_of(const Cut& cut, const Slice& slice, ItemRange rows) {
  return first_after(rows, [&](std::uint64_t row) {
    return cut.lies_after(key_at(slice.keys(), row), slice.position,
                          slice.first_run_row + (row - slice.rows.begin));
  });
}

std::uint64_t spacing_of_samples(std::uint64_t bytes, std::uint64_t most_spacing_bytes) {
  return std::max(least_spacing_bytes, std::min(bytes / usual_samples, most_spacing_bytes));
}

/// Takes samples from among the entries that have `keys`.
RunSummary take_samples(const Column& keys, std::uint64_t position,
                        std::uint64_t most_spacing_bytes, auto bytes_through_entry,
                        auto row_of_entry) {
  const std::uint64_t bytes = bytes_through_entry(keys.rows - 1);
  const std::uint64_t spacing = spacing_of_samples(bytes, most_spacing_bytes);
  std::seed_seq seed{position, bytes};
  std::minstd_rand random(seed);
  RunSummary summary{position, {}};
  std::uint64_t entry = 0;
  for (std::uint64_t at = random() % spacing; at < bytes; at += spacing) {
    entry = first_after({entry, keys.rows},
                        [&](std::uint64_t it) { return bytes_through_entry(it) <= at; });
    const std::uint64_t row = row_of_entry(entry);
    if (summary.samples.empty() || summary.samples.back().row != row)
      summary.samples.push_back({std::string(key_at(keys, entry)), row, 0});
    summary.samples.back().bytes += spacing;
  }
  return summary;
}

/// Of the rows up to and with `row`. The spans of a run lie side by side.
std::uint64_t bytes_through(const HostBatch& run, std::uint64_t row) {
  std::uint64_t bytes = (row + 1) * sort_bytes_per_row;
  for (const Column& column : run.columns) {
    bytes += column.layout == Layout::even
                 ? (row + 1) * column.row_bytes
                 : (row + 1) * sizeof(Extent) + column.extents.as<Extent>()[row].end;
  }
  return bytes;
}

}  // namespace

bool operator<(const Cut& left, const Cut& right) {
  if (left.kind == Cut::past_all || right.kind == Cut::past_all) return left.kind != Cut::past_all;
  return std::tie(left.key, left.kind, left.position, left.row) <
         std::tie(right.key, right.kind, right.position, right.row);
}

bool Cut::lies_after(std::string_view row_key, std::uint64_t run_position,
                     std::uint64_t run_row) const {
  if (kind == past_all) return true;
  const int order = row_key.compare(key);
  if (order != 0 || kind == before_key) return order < 0;
  return std::pair(run_position, run_row) < std::pair(position, row);
}

Slice Slice::within(const CutRange& range) const {
  const std::uint64_t begin = row_of(range.begin, *this, rows);
  return {block,
          {begin, row_of(range.end, *this, {begin, rows.end})},
          position,
          first_run_row + (begin - rows.begin),
          is_transient};
}

Slice RunNumbering::next(Block run, std::uint64_t position) {
  const ItemRange rows{0, run->rows()};
  const std::uint64_t end_row = rows_by_position_[position] += rows.size();
  return {std::move(run), rows, position, end_row - rows.size()};
}

RunSummary summarise_run(const HostBatch& run, std::uint64_t position,
                         std::uint64_t most_spacing_bytes) {
  return take_samples(
      run.columns.front(), position, most_spacing_bytes,
      [&](std::uint64_t row) { return bytes_through(run, row); }, std::identity());
}

std::uint64_t RunIndex::stride_for(const BatchShape& run, std::uint64_t most_spacing_bytes) {
  constexpr std::uint64_t entries_per_sample = 4;
  constexpr std::uint64_t usual_entry_bytes = std::uint64_t{16} << 10;
  constexpr std::uint64_t run_bytes_per_key_byte = 64;
  const std::uint64_t bytes = run.bytes() + run.rows() * sort_bytes_per_row;
  const std::uint64_t key_bytes = run.columns.front().data_bytes / run.rows();
  const std::uint64_t entry_bytes =
      std::min(spacing_of_samples(bytes, most_spacing_bytes) / entries_per_sample,
               std::max(usual_entry_bytes, run_bytes_per_key_byte * key_bytes));
  return std::max<std::uint64_t>(entry_bytes / (bytes / run.rows()), 1);
}

ItemRange RunIndex::rows_around(const CutRange& range) const {
  const auto entry_after = [&](const Cut& cut) {
    return first_after({0, entries()}, [&](std::uint64_t entry) {
      return cut.lies_after(key_at(keys, entry), position, row_of(entry));
    });
  };
  const std::uint64_t begin = std::min(rows, entry_after(range.begin) * stride);
  const std::uint64_t last = entry_after(range.end);
  return {begin, std::max(begin, last < entries() ? row_of(last) : rows)};
}

RunSummary RunIndex::summarise(std::uint64_t most_spacing_bytes) const {
  return take_samples(
      keys, position, most_spacing_bytes, [&](std::uint64_t entry) { return bytes_through[entry]; },
      [&](std::uint64_t entry) { return row_of(entry); });
}

Slice DeviceRun::within(const CutRange& range) const {
  const ItemRange around = index.rows_around(range);
  BlockRows found = block->on_host(around);
  return Slice{std::move(found.block), found.rows, index.position, around.begin, true}.within(
      range);
}

}  // namespace yoke::detail
