#include <limits>
#include <new>
#include <numeric>

#include <yoke/api/error.hpp>
#include <yoke/detail/data/host_batch.hpp>

namespace yoke::detail {
namespace {

void require_extents_reach(std::uint64_t bytes) {
  if (bytes > std::numeric_limits<std::uint32_t>::max()) {
    throw Error("spans of different lengths fill more than 4 GiB in one batch or one side dataset");
  }
}

/// Also false for spans of one length, which are better kept without extents.
bool lie_side_by_side(const Extent* extents, std::uint64_t count) {
  std::uint32_t gaps = 0;
  std::uint32_t differences = 0;
  for (std::uint64_t i = 1; i < count; ++i) {
    gaps |= extents[i].begin ^ extents[i - 1].end;
    differences |= (extents[i].end - extents[i].begin) ^ (extents[0].end - extents[0].begin);
  }
  return gaps == 0 && differences != 0;
}

/// Gives `count` rows of `bytes_each`, which start at `first_byte`, their extents.
void add_extents(Buffer& extents, std::uint64_t first_byte, std::uint64_t count,
                 std::uint64_t bytes_each) {
  require_extents_reach(first_byte + count * bytes_each);
  auto* added = reinterpret_cast<Extent*>(extents.extend(count * sizeof(Extent)));
  for (std::uint64_t i = 0; i < count; ++i, first_byte += bytes_each) {
    added[i] = {static_cast<std::uint32_t>(first_byte),
                static_cast<std::uint32_t>(first_byte + bytes_each)};
  }
}

void copy_buffer(Buffer& to, const Buffer& from) {
  to.resize(0);
  to.append(from.data(), from.size());
}

}  // namespace

ColumnView Column::view() const {
  if (layout == Layout::numbers) return {.first_number = first_number};
  return {data.data(), layout == Layout::ragged ? extents.as<Extent>() : nullptr, row_bytes, 0};
}

std::byte* Column::extend_ragged(std::uint64_t count, std::uint64_t bytes_each) {
  if (layout == Layout::even) add_extents(extents, 0, rows, row_bytes);
  layout = Layout::ragged;
  add_extents(extents, data.size(), count, bytes_each);
  rows += count;
  return data.extend(count * bytes_each);
}

void Column::append(const Column& from, std::uint64_t begin, std::uint64_t end) {
  const std::uint64_t count = end - begin;
  if (count == 0) return;
  if (from.layout == Layout::numbers) {
    auto* numbers = reinterpret_cast<std::uint64_t*>(extend(count, sizeof(std::uint64_t)));
    std::iota(numbers, numbers + count, from.first_number + begin);
  } else if (from.layout == Layout::even) {
    std::byte* to = extend(count, from.row_bytes);
    if (from.row_bytes > 0) {
      std::memcpy(to, from.data.data() + begin * from.row_bytes, count * from.row_bytes);
    }
  } else if (const Extent* const first = from.extents.as<Extent>() + begin;
             lie_side_by_side(first, count)) {
    const std::uint64_t bytes = first[count - 1].end - first->begin;
    const auto shift = static_cast<std::uint32_t>(data.size()) - first->begin;
    extend_ragged(0, 0);
    require_extents_reach(data.size() + bytes);
    data.append(from.data.data() + first->begin, bytes);
    auto* added = reinterpret_cast<Extent*>(extents.extend(count * sizeof(Extent)));
    for (std::uint64_t i = 0; i < count; ++i)
      added[i] = {first[i].begin + shift, first[i].end + shift};
    rows += count;
  } else {
    for (std::uint64_t row = begin; row < end; ++row) {
      const Extent extent = from.extents.as<Extent>()[row];
      push(from.data.data() + extent.begin, extent.end - extent.begin);
    }
  }
}

void HostBatch::reset(std::size_t column_count) {
  while (columns.size() > column_count) columns.pop_back();
  while (columns.size() < column_count) columns.emplace_back(*allocator);
  for (Column& column : columns) {
    column.data.clear();
    column.extents.clear();
    column.layout = Layout::even;
    column.rows = column.row_bytes = column.first_number = 0;
  }
  origins.clear();
  bad_rows.clear();
  first_index = 0;
  places_are_bytes = false;
}

void HostBatch::assign(const HostBatch& other) {
  reset(other.columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Column& from = other.columns[i];
    copy_buffer(columns[i].data, from.data);
    copy_buffer(columns[i].extents, from.extents);
    columns[i].layout = from.layout;
    columns[i].rows = from.rows;
    columns[i].row_bytes = from.row_bytes;
    columns[i].first_number = from.first_number;
  }
  copy_buffer(origins, other.origins);
  bad_rows = other.bad_rows;
  first_index = other.first_index;
  places_are_bytes = other.places_are_bytes;
}

std::uint64_t HostBatch::bytes() const {
  std::uint64_t total = 0;
  for (const Column& column : columns) total += column.data.size() + column.extents.size();
  return total;
}

std::vector<ColumnView> HostBatch::views() const {
  std::vector<ColumnView> result;
  result.reserve(columns.size());
  for (const Column& column : columns) result.push_back(column.view());
  return result;
}

OriginsView HostBatch::origins_view() const {
  return {origins.as<Origin>(), origins.size() / sizeof(Origin),
          places_are_bytes ? columns.front().extents.as<Extent>() : nullptr, first_index};
}

void BatchWriter::locate(Position position, std::uint64_t offset_step) const {
  if (first_column_ != 0) return;
  const Column& first = column(0);
  batch_->places_are_bytes = first.is_unsplit_text();
  const std::uint64_t place = first.is_unsplit_text() ? first.data.size() : first.rows;
  new (batch_->origins.extend(sizeof(Origin)))
      Origin{static_cast<std::uint32_t>(place), position.file, position.index, position.offset,
             offset_step};
}

void BatchWriter::append(const HostBatch& from, std::uint64_t begin, std::uint64_t end) const {
  for (std::size_t i = 0; i < from.columns.size(); ++i) {
    column(i).append(from.columns[i], begin, end);
  }
}

}  // namespace yoke::detail
