#include "io/csv/reader.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "io/csv/cells.hpp"
#include "io/csv/columns.hpp"
#include "io/input_notices.hpp"

namespace yoke::detail::csv {
namespace {

constexpr std::uint64_t chunk_bytes = 64 << 10;
/// Read past the end of a range, in the hope that its last row ends there.
constexpr std::uint64_t overhang_bytes = 256;
constexpr std::uint64_t glance_bytes = 2048;

class RangeReader {
 public:
  RangeReader(const FileToRead& source, const Request& request, ItemRange bytes, BatchWriter out,
              Chunk& chunk)
      : source_(source),
        table_(source.table),
        request_(request),
        file_(source.entry, source.table.syntax.escape),
        bytes_(bytes),
        out_(out),
        chunk_(chunk),
        origins_(out.origins()),
        earlier_origin_bytes_(origins_ != nullptr ? origins_->size() : 0) {}

  void read() {
    if (bytes_.begin <= table_.start) {
      parse(table_.start);
    } else {
      const std::uint64_t line = after_newline(bytes_.begin - 1, {.quotes = false}, false);
      if (line >= bytes_.end) return;
      parse_from_line(line);
    }
    commit();
  }

 private:
  /// Where a glance back settles nothing, the line is all but surely a row. That is checked
  /// only afterwards, when the threads that read the text before it have noted what they saw.
  void parse_from_line(std::uint64_t line) {
    const auto is_inside = [&](std::uint64_t most_bytes) {
      return source_.memo.is_inside(file_, table_, request_.most_row_bytes, line, most_bytes);
    };
    std::optional<bool> inside = is_inside(glance_bytes);
    if (!inside) {
      const Savepoint before(out_, request_.columns.size());
      parse(line);
      inside = is_inside(std::numeric_limits<std::uint64_t>::max());
      if (!*inside) return;
      before.restore();
    }
    parse(*inside ? after_newline(line, table_.syntax, true) : line);
  }

  /// The offset after the first newline outside quotes from `at` on, or else the range's end.
  std::uint64_t after_newline(std::uint64_t at, Syntax syntax, bool inside_quotes) const {
    Scanner scanner(syntax, inside_quotes);
    std::array<char, 16384> window;
    for (std::size_t step = overhang_bytes; at < bytes_.end; step = window.size()) {
      const std::size_t count = std::min<std::uint64_t>(step, bytes_.end - at);
      file_.read(at, window.data(), count);
      for (std::size_t i = 0; i < count; ++i) {
        if (scanner.step(window[i]) == Scanner::Event::row_end) return at + i + 1;
      }
      at += count;
    }
    return bytes_.end;
  }

  void parse(std::uint64_t at) {
    if (origins_ != nullptr) origins_->resize(earlier_origin_bytes_);
    bad_rows_.clear();
    is_too_long_ = has_skipped_row_ = false;
    stop_.reset();
    for (std::uint64_t least_bytes = 0; at < bytes_.end && !is_too_long_; stop_ = at) {
      const std::uint64_t usual_bytes = std::min(chunk_bytes, bytes_.end - at + overhang_bytes);
      const std::uint64_t bytes = std::min(
          {std::max(usual_bytes, least_bytes), request_.most_row_bytes + 1, file_.size() - at});
      chunk_.load(file_, at, bytes, table_);
      if (!chunk_.marks().has_quotes) source_.memo.note_no_quotes(at, at + bytes);
      const Chunk::Cut cut = chunk_.cut_rows(table_, bytes_.end - at, request_.most_row_bytes);
      write_columns(chunk_, table_, request_, out_);
      note_rows(at);
      is_too_long_ = cut.is_next_too_long;
      has_skipped_row_ |= chunk_.has_skipped_row();
      least_bytes = cut.bytes == 0 ? 4 * bytes : 0;
      at += cut.bytes;
    }
  }

  void note_rows(std::uint64_t chunk_offset) {
    if (origins_ != nullptr) {
      const std::span<const Row> rows = chunk_.rows();
      const Position first = position_at(chunk_offset);
      auto place = static_cast<std::uint32_t>(out_.column(0).rows - rows.size());
      auto* next = reinterpret_cast<Origin*>(origins_->extend(rows.size() * sizeof(Origin)));
      for (const Row row : rows) {
        *next++ = {place++, first.file, first.index + row.begin, first.offset + row.begin, 0};
      }
    }
    for (Rejected& row : chunk_.rejected()) {
      bad_rows_.push_back({position_at(chunk_offset + row.begin), std::move(row.cause)});
    }
  }

  /// Tells the batch what cannot be taken back.
  void commit() {
    if (is_too_long_) {
      throw InputError(
          fmt::format("'{}' line {}: the row has more than {} bytes; close its quote, or raise {}",
                      source_.entry.name, lines_at({source_.entry}, {{.offset = *stop_}}).front(),
                      request_.most_row_bytes, option("most_row_bytes")));
    }
    if (has_skipped_row_) {
      print_notice_once(
          "empty rows",
          fmt::format("'{}': skipping empty rows; if they are missing values, set {} to true",
                      source_.entry.name, option("keep_empty_rows")));
    }
    if (stop_) source_.memo.note_row_start(*stop_);
    for (BadRow& row : bad_rows_) out_.reject(std::move(row));
  }

  Position position_at(std::uint64_t offset) const {
    return {source_.position.index + offset, source_.position.file, offset};
  }

  const FileToRead& source_;
  const Table& table_;
  const Request& request_;
  FileText file_;
  ItemRange bytes_;
  BatchWriter out_;
  Chunk& chunk_;
  Buffer* origins_;
  std::size_t earlier_origin_bytes_;

  // What the last parse() found.
  std::vector<BadRow> bad_rows_;
  /// The start of the first row that it did not take, if it met one.
  std::optional<std::uint64_t> stop_;
  bool is_too_long_ = false;
  bool has_skipped_row_ = false;
};

}  // namespace

void read_rows(const FileToRead& file, const Request& request, ItemRange bytes, BatchWriter out) {
  thread_local Chunk chunk;  // for its memory
  if (bytes.end > file.table.start) RangeReader(file, request, bytes, out, chunk).read();
}

}  // namespace yoke::detail::csv
