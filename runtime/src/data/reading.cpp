#include "data/reading.hpp"

#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>
#include <yoke/scheduler/model/batch_sizer.hpp>

#include "base/type_names.hpp"
#include "data/item_names.hpp"
#include "data/text_split.hpp"

namespace yoke::detail {
namespace {

/// Reads a source from start to end, with its text split.
class Reader {
 public:
  explicit Reader(const SourceCore& source)
      : source_(source),
        sizer_({.first_items = first_read_items(source.shape()),
                .most_bytes = std::uint64_t{1} << 20}) {}

  std::uint64_t position() const { return position_; }

  /// Null at the end, and never empty. Throws InputError for a bad row.
  const HostBatch* next() {
    const HostBatch* batch = next_with_bad_rows();
    if (batch == nullptr || batch->bad_rows.empty()) return batch;
    const BadRow& row = batch->bad_rows.front();
    throw InputError(describe_bad_row(row, source_.files(), line_of(row.position, source_)));
  }

  const HostBatch* next_with_bad_rows() {
    const std::uint64_t end = source_.shape().positions;
    while (position_ < end) {
      const std::uint64_t items = sizer_.next(end - position_);
      read_batch(source_, {position_, position_ + items}, batch_);
      position_ += items;
      // Numbers take no memory, but whoever reads them may store them.
      sizer_.observe(items, std::max(batch_.bytes(), items), 0);
      split_text(batch_);
      if (batch_.rows() > 0 || !batch_.bad_rows.empty()) return &batch_;
    }
    return nullptr;
  }

 private:
  const SourceCore& source_;
  BatchSizer sizer_;
  std::uint64_t position_ = 0;
  HostBatch batch_;
};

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
  Reader reader;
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
  Reader reader(source);
  while (const HostBatch* batch = reader.next()) visit(*batch);
}

HostBatch read_whole(const SourceCore& source) {
  HostBatch whole;
  whole.reset(source.shape().columns);
  for_each_batch(
      source, [&](const HostBatch& batch) { BatchWriter(whole).append(batch, 0, batch.rows()); });
  return whole;
}

std::optional<HostBatch> read_if_small(const SourceCore& source, std::uint64_t most_bytes) {
  constexpr std::uint64_t telling_bytes = std::uint64_t{1} << 20;
  HostBatch whole;
  whole.reset(source.shape().columns);
  Reader reader(source);
  while (const HostBatch* batch = reader.next_with_bad_rows()) {
    BatchWriter(whole).append(*batch, 0, batch->rows());
    const double share =
        static_cast<double>(reader.position()) / static_cast<double>(source.shape().positions);
    const bool looks_large =
        whole.bytes() > telling_bytes &&
        static_cast<double>(whole.bytes()) > 2 * share * static_cast<double>(most_bytes);
    if (looks_large || whole.bytes() > most_bytes || !batch->bad_rows.empty()) return std::nullopt;
  }
  return whole;
}

}  // namespace yoke::detail
