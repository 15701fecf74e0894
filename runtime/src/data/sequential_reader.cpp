#include "data/sequential_reader.hpp"

#include <algorithm>
#include <utility>

#include <yoke/api/error.hpp>

#include "data/item_names.hpp"
#include "data/reading.hpp"
#include "data/text_split.hpp"

namespace yoke::detail {
namespace {

constexpr std::uint64_t usual_batch_bytes = std::uint64_t{1} << 20;
/// An item may be a whole file, so fewer reads go ahead where batches turn out large.
constexpr std::uint64_t most_bytes_ahead = 8 * usual_batch_bytes;

/// Returns the bytes that were read.
std::uint64_t read_and_split(const SourceCore& source, ItemRange range, HostBatch& batch) {
  read_batch(source, range, batch);
  const std::uint64_t bytes = batch.bytes();
  split_text(batch);
  return bytes;
}

}  // namespace

SequentialReader::SequentialReader(const SourceCore& source, ItemRange positions,
                                   std::uint32_t most_reads_ahead)
    : source_(source),
      most_reads_ahead_(source.shape().in_memory ? 0 : most_reads_ahead),
      sizer_({.first_items = first_read_items(source.shape()), .most_bytes = usual_batch_bytes}),
      position_(positions.begin),
      end_(positions.end) {}

double SequentialReader::share_read() const {
  return static_cast<double>(position_) / static_cast<double>(source_.shape().positions);
}

const HostBatch* SequentialReader::next() {
  const HostBatch* batch = next_with_bad_rows();
  if (batch == nullptr || batch->bad_rows.empty()) return batch;
  const BadRow& row = batch->bad_rows.front();
  throw InputError(describe_bad_row(row, source_.files(), line_of(row.position, source_)));
}

const HostBatch* SequentialReader::next_with_bad_rows() {
  try {
    while (position_ < end_) {
      advance();
      if (batch_->rows() > 0 || !batch_->bad_rows.empty()) return batch_.get();
    }
  } catch (...) {
    stop_reading_ahead();
    throw;
  }
  stop_reading_ahead();
  return nullptr;
}

ItemRange SequentialReader::range_from(std::uint64_t begin) const {
  return {begin, begin + sizer_.next(end_ - begin)};
}

void SequentialReader::advance() {
  const ItemRange range = ahead_.empty() ? range_from(position_) : ahead_.front().range;
  std::uint64_t bytes = 0;
  if (ahead_.empty()) {
    bytes = read_and_split(source_, range, *batch_);
  } else {
    ReadAhead first = std::move(ahead_.front());
    ahead_.pop_front();
    bytes = first.bytes.get();
    spare_ = std::exchange(batch_, std::move(first.batch));
  }
  position_ = range.end;
  bytes_read_ += bytes;
  // Numbers take no memory, but whoever reads them may store them.
  sizer_.observe(range.size(), std::max(bytes, range.size()), 0);
  if (bytes_read_ >= usual_batch_bytes) read_ahead(bytes);
}

void SequentialReader::read_ahead(std::uint64_t batch_bytes) {
  while (ahead_.size() < most_reads_ahead_ &&
         (ahead_.size() + 1) * batch_bytes <= most_bytes_ahead) {
    const ItemRange range = range_from(ahead_.empty() ? position_ : ahead_.back().range.end);
    if (range.empty()) return;
    if (!threads_) threads_.emplace(most_reads_ahead_);
    const auto batch = spare_ ? std::exchange(spare_, nullptr) : std::make_shared<HostBatch>();
    const auto read = std::make_shared<std::packaged_task<std::uint64_t()>>(
        [&source = source_, range, batch] { return read_and_split(source, range, *batch); });
    ahead_.push_back({range, batch, read->get_future()});
    threads_->post([read] { (*read)(); });
  }
}

void SequentialReader::stop_reading_ahead() {
  if (!threads_) return;
  // A read that has not started is dropped, which also makes its future ready.
  threads_->close();
  for (const ReadAhead& read : ahead_) read.bytes.wait();
  ahead_.clear();
  threads_.reset();
}

}  // namespace yoke::detail
