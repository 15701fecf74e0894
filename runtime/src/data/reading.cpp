#include "data/reading.hpp"

#include <new>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/type_names.hpp"
#include "data/blocks.hpp"
#include "data/sequential_reader.hpp"

namespace yoke::detail {
namespace {

/// Makes room in `buffer` for `added_bytes`, which bring it to `share` of all that is to come. A
/// buffer that doubled as it filled would hold nearly all its bytes twice while it last moved.
void reserve_by_share(Buffer& buffer, std::uint64_t added_bytes, double share) {
  constexpr double margin = 1.125;
  constexpr double most_growth = 64;
  constexpr double growth_step = 8;
  const std::uint64_t needed_bytes = buffer.size() + added_bytes;
  if (added_bytes == 0 || needed_bytes + Buffer::slack_bytes <= buffer.capacity()) return;
  // The first items may be unlike the rest, so a far larger estimate is approached in steps.
  double growth = share < 1 ? margin / share : 1;
  while (growth > most_growth) growth /= growth_step;
  try {
    buffer.reserve(static_cast<std::uint64_t>(growth * static_cast<double>(needed_bytes)));
  } catch (const std::bad_alloc&) {
    buffer.reserve(needed_bytes);
  }
}

std::uint64_t spelled_out_bytes(const Column& column) {
  return column.layout == Layout::numbers ? column.rows * sizeof(std::uint64_t)
                                          : column.data.size();
}

/// A copy has no gaps between its rows, and no extents if they are of one size.
std::uint64_t copied_bytes(const Column& column) {
  if (column.layout != Layout::ragged) return spelled_out_bytes(column);
  std::uint64_t bytes = 0;
  bool is_even = true;
  for (std::uint64_t row = 0; row < column.rows; ++row) {
    bytes += column.cell(row).size();
    is_even &= column.cell(row).size() == column.cell(0).size();
  }
  return bytes + (is_even ? 0 : column.extents.size());
}

void append_share(const HostBatch& batch, double share, HostBatch& whole) {
  for (std::size_t i = 0; i < whole.columns.size(); ++i) {
    const Column& from = batch.columns[i];
    Column& to = whole.columns[i];
    reserve_by_share(to.data, spelled_out_bytes(from), share);
    reserve_by_share(to.extents, from.extents.size(), share);
    to.append(from, 0, batch.rows());
  }
}

/// Calls `visit(batch, share read)` until the source ends, and then returns true, or until it looks
/// too large or has a bad row.
bool visit_if_small(const SourceCore& source, std::uint64_t most_bytes, const auto& visit) {
  constexpr std::uint64_t telling_bytes = std::uint64_t{1} << 20;
  std::uint64_t bytes = 0;
  SequentialReader reader(source, 0);
  while (const HostBatch* batch = reader.next_with_bad_rows()) {
    for (const Column& column : batch->columns) bytes += copied_bytes(column);
    const double share = reader.share_read();
    const bool looks_large =
        bytes > telling_bytes &&
        static_cast<double>(bytes) > 2 * share * static_cast<double>(most_bytes);
    if (looks_large || bytes > most_bytes || !batch->bad_rows.empty()) return false;
    visit(*batch, share);
  }
  return true;
}

}  // namespace

void read_batch(const SourceCore& source, ItemRange range, HostBatch& batch) {
  batch.reset(source.shape().columns);
  batch.first_index = range.begin;
  source.read(range.begin, range.end, BatchWriter(batch));
}

void SourceCore::read_every(std::uint64_t step, std::uint64_t begin, std::uint64_t end,
                            BatchWriter out) const {
  if (step == 1) return read(begin, end, out);
  for (std::uint64_t at = begin; at < end; at += step) read(at, at + 1, out);
}

void check_rows_read(const std::type_info& source, std::uint64_t rows, std::uint64_t positions) {
  if (rows == positions) return;
  throw Error(
      fmt::format("source {} gave {} items for {} positions; if its positions are not items, give "
                  "it 'static constexpr bool counts_bytes = true;'",
                  short_name(source), rows, positions));
}

struct RowCursor::State {
  explicit State(SourcePtr read) : source(std::move(read)), reader(*source) {}

  SourcePtr source;
  SequentialReader reader;
  std::vector<ColumnView> views;
};

RowCursor::RowCursor(SourcePtr source) : state_(std::make_unique<State>(std::move(source))) {}
RowCursor::RowCursor(RowCursor&&) noexcept = default;
RowCursor& RowCursor::operator=(RowCursor&&) noexcept = default;
RowCursor::~RowCursor() = default;

RowsView RowCursor::next() {
  const HostBatch* batch = state_->reader.next();
  if (batch == nullptr) return {};
  state_->views = batch->views();
  return {state_->views.data(), batch->rows()};
}

void for_each_batch(const SourceCore& source, const std::function<void(const HostBatch&)>& visit) {
  SequentialReader reader(source);
  while (const HostBatch* batch = reader.next()) visit(*batch);
}

HostBatch read_whole(const SourceCore& source) {
  const auto blocks = blocks_of(source, {0, source.shape().positions});
  if (blocks && blocks->size() == 1) return borrow_rows(blocks->front());

  HostBatch whole;
  whole.reset(source.shape().columns);
  SequentialReader reader(source);
  while (const HostBatch* batch = reader.next()) append_share(*batch, reader.share_read(), whole);
  return whole;
}

bool is_small(const SourceCore& source, std::uint64_t most_bytes) {
  return visit_if_small(source, most_bytes, [](const HostBatch&, double) {});
}

std::optional<HostBatch> read_if_small(const SourceCore& source, std::uint64_t most_bytes) {
  HostBatch whole;
  whole.reset(source.shape().columns);
  const auto append = [&](const HostBatch& batch, double share) {
    append_share(batch, share, whole);
  };
  if (!visit_if_small(source, most_bytes, append)) return std::nullopt;
  return whole;
}

}  // namespace yoke::detail
