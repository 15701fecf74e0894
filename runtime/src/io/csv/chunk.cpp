#include "io/csv/chunk.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "io/csv/cells.hpp"

namespace yoke::detail::csv {
namespace {

/// Also true of a few other bytes, such as a quote and all that start like a no-break space.
bool may_be_padding(char byte) { return static_cast<unsigned char>(byte) <= '"' || byte == '\xc2'; }

bool may_be_blank(std::string_view row, Syntax syntax) {
  const bool starts_quoted_text = row[0] == '"' && row.size() > 1 && row[1] != '"';
  return !starts_quoted_text && is_blank(row, syntax);
}

/// A stray quote can swallow many lines, which whoever sets the row aside must be told.
std::string lines_taken(std::string_view row) {
  while (!row.empty() && is_newline(row.back())) row.remove_suffix(1);
  const auto more = std::max(std::ranges::count(row, '\n'), std::ranges::count(row, '\r'));
  return more > 0 ? fmt::format(", in a row that runs over {} lines", more + 1) : "";
}

std::string quote_fault(std::string_view fault, std::string_view row) {
  if (row.find("\\\"") != std::string_view::npos) {
    return fmt::format("{}{}; if a backslash escapes quotes here, as Spark's do, set {} to '\\'",
                       fault, lines_taken(row), option("escape"));
  }
  return fmt::format("{}{}; double the quotes inside a quoted cell, or set {} to false", fault,
                     lines_taken(row), option("quotes"));
}

/// Calls `visit(line)` for each line of `row` that is not empty.
void for_each_line(std::string_view row, auto visit) {
  for (std::size_t begin = 0; begin < row.size();) {
    const std::size_t end = std::min(row.find_first_of("\r\n", begin), row.size());
    if (end > begin) visit(row.substr(begin, end - begin));
    begin = end + 1;
  }
}

/// Whether it has several lines, and each would be a whole row if quotes were plain text.
bool swallows_rows(std::string_view row, const Table& table) {
  std::size_t lines = 0;
  bool are_whole = true;
  for_each_line(row, [&](std::string_view line) {
    ++lines;
    are_whole &= std::ranges::count(line, table.syntax.delimiter) + 1 == table.cells;
  });
  // Only a writer that quotes its cells doubles a quote.
  return lines > 1 && are_whole && row.find("\"\"") == std::string_view::npos;
}

/// As where files are joined end to end, each perhaps with its byte-order mark.
bool repeats_header(std::string_view row, std::string_view header) {
  return row.size() - header.size() <= byte_order_mark.size() && row.ends_with(header) &&
         !header.empty() && (row.size() == header.size() || row.starts_with(byte_order_mark));
}

/// The last eight bytes of a header, which rule out nearly every row without a branch on its size.
class HeaderEnd {
 public:
  explicit HeaderEnd(std::string_view header) {
    for (const char byte : header) {
      bytes_ = bytes_ >> 8 | std::uint64_t{static_cast<unsigned char>(byte)} << 56;
      mask_ = mask_ >> 8 | std::uint64_t{0xff} << 56;
    }
    if (header.empty()) bytes_ = 1;
  }

  /// Reads eight bytes before `end`.
  bool precedes(const char* end) const {
    std::uint64_t last = 0;
    std::memcpy(&last, end - sizeof last, sizeof last);
    return (last & mask_) == bytes_;
  }

 private:
  std::uint64_t bytes_ = 0;
  std::uint64_t mask_ = 0;
};

}  // namespace

void Chunk::load(const FileText& file, std::uint64_t offset, std::size_t bytes,
                 const Table& table) {
  constexpr std::size_t margin_bytes = 64;
  memory_.clear();
  memory_.resize(margin_bytes + bytes + 1);
  char* const text = memory_.as<char>() + margin_bytes;
  file.read(offset, text, bytes);
  text[bytes] = '\n';
  ends_file_ = offset + bytes == file.size();
  text_ = {text, ends_file_ ? bytes + 1 : bytes};
  offset_ = offset;
  find_marks(text_, table.syntax, marks_);
  has_empty_lines_ = has_skipped_row_ = false;
  if (table.cells == 1 && table.empty_rows.use != EmptyRows::Use::skipped) {
    char before = 0;
    if (offset > 0) file.read(offset - 1, &before, 1);
    has_empty_lines_ = mark_empty_lines({text, bytes}, before, marks_);
  }
  rows_.clear();
  rejected_.clear();
}

std::optional<Row> Chunk::take_regular_rows(const Table& table, std::uint64_t owned_bytes) {
  const std::uint32_t cells = table.cells;
  const std::size_t count = marks_.rows;
  if (count * cells > marks_.ends().size() || !marks_.faults.empty() || has_empty_lines_ ||
      cells != table.header_cells || (table.doubts_quoted_lines && marks_.may_quote_newlines)) {
    return std::nullopt;
  }
  const char* const text = text_.data();
  const std::uint32_t* const last_ends = marks_.ends().data() + cells - 1;
  const char delimiter = table.syntax.delimiter;
  const HeaderEnd header_end(table.header);
  Row* const rows = rows_.as<Row>();
  std::uint32_t begin = 0;
  std::uint32_t first_mark = 0;
  for (Row& row : std::span(rows, count)) {
    // There are only `count` newlines, so if each of these is one, no other mark is.
    const std::uint32_t end = last_ends[first_mark];
    if (text[end] == delimiter) return std::nullopt;
    begin += text[begin] == '\n';
    if (may_be_padding(text[begin]) || text[begin] == delimiter) [[unlikely]] {
      if (is_newline(text[begin]) || may_be_blank({text + begin, end - begin}, table.syntax))
        return std::nullopt;
    }
    if (header_end.precedes(text + end) &&
        repeats_header({text + begin, end - begin}, table.header)) [[unlikely]]
      return std::nullopt;
    row = {begin, first_mark};
    begin = end + 1;
    first_mark += cells;
  }
  const Row* const unowned =
      std::ranges::lower_bound(rows, rows + count, owned_bytes, {}, &Row::begin);
  rows_.resize(static_cast<std::size_t>(unowned - rows) * sizeof(Row));
  return unowned < rows + count ? *unowned : Row{begin, first_mark};
}

Row Chunk::take_rows_one_by_one(const Table& table, std::uint64_t owned_bytes,
                                std::uint64_t most_row_bytes) {
  const std::span<const std::uint32_t> ends = marks_.ends();
  rows_.clear();
  Row row{0, 0};
  for (std::size_t i = 0; i < marks_.rows; ++i) {
    while (row.begin < ends[row.first_mark] && is_newline(text_[row.begin])) ++row.begin;
    std::uint32_t last_mark = row.first_mark;
    while (!is_newline(text_[ends[last_mark]])) ++last_mark;
    if (row.begin >= owned_bytes || ends[last_mark] - row.begin > most_row_bytes) break;
    if (admit(table, row, last_mark)) rows_.append(&row, sizeof row);
    row = {ends[last_mark] + 1, last_mark + 1};
  }
  return row;
}

Chunk::Cut Chunk::cut_rows(const Table& table, std::uint64_t owned_bytes,
                           std::uint64_t most_row_bytes) {
  rows_.resize(marks_.rows * sizeof(Row));
  const std::optional<Row> after_regular =
      text_.size() <= most_row_bytes + 1 ? take_regular_rows(table, owned_bytes) : std::nullopt;
  Row row =
      after_regular ? *after_regular : take_rows_one_by_one(table, owned_bytes, most_row_bytes);

  const std::size_t file_bytes = text_.size() - (ends_file_ ? 1 : 0);
  while (row.begin < file_bytes && is_newline(text_[row.begin])) ++row.begin;
  if (row.begin >= file_bytes) return {file_bytes, false};
  if (row.begin >= owned_bytes) return {row.begin, false};
  if (file_bytes - row.begin > most_row_bytes) return {row.begin, true};
  if (!ends_file_) return {row.begin, false};
  reject_lines(text_.substr(row.begin),
               quote_fault("a quote is never closed", text_.substr(row.begin)));
  return {file_bytes, false};
}

bool Chunk::admit(const Table& table, Row row, std::uint32_t last_mark) {
  const std::span<const std::uint32_t> ends = marks_.ends();
  const std::string_view line = text_.substr(row.begin, ends[last_mark] - row.begin);
  const auto fault = std::ranges::lower_bound(marks_.faults, row.begin);
  if (fault != marks_.faults.end() && *fault < ends[last_mark]) {
    const std::string_view rest = line.substr(*fault - row.begin);
    reject_lines(line, quote_fault(shown(rest) + " follows a closing quote", line));
    return false;
  }
  const std::uint32_t count = last_mark - row.first_mark + 1;
  if (is_blank(line, table.syntax))
    return count == table.cells && line != dos_end_of_file && admit_empty(table, row);
  if (table.doubts_quoted_lines && swallows_rows(line, table)) {
    reject_lines(
        line, fmt::format("a quote opens a cell{}, each of which looks like a row; if quotes are "
                          "plain text here, set {} to false, and otherwise set {} to '\"'",
                          lines_taken(line), option("quotes"), option("escape")));
    return false;
  }
  if (repeats_header(line, table.header)) {
    reject(row, fmt::format("the row repeats the header; remove it, or if it is data, set {}",
                            option("header_line")));
    return false;
  }

  if (count == table.cells) {
    if (count == table.header_cells) return true;
    const std::uint32_t past_header = ends[row.first_mark + table.header_cells - 1] - row.begin;
    if (has_no_text(line.substr(past_header), table.syntax)) return true;
  }
  if (has_no_text(line, table.syntax)) return false;
  const std::uint32_t expected = count == table.cells ? table.header_cells : table.cells;
  reject_lines(line,
               fmt::format("{} cell{} where {} {} expected{}: {}", count, count == 1 ? "" : "s",
                           expected, expected == 1 ? "is" : "are", lines_taken(line), shown(line)));
  return false;
}

bool Chunk::admit_empty(const Table& table, Row row) {
  if (offset_ + row.begin < table.empty_rows.doubted_until) {
    reject(row, fmt::format("the row is empty, and could be a gap or missing values; set {} to "
                            "false or true",
                            option("keep_empty_rows")));
    return false;
  }
  has_skipped_row_ |= table.empty_rows.use == EmptyRows::Use::skipped_with_notice;
  return table.empty_rows.use == EmptyRows::Use::kept;
}

void Chunk::reject_lines(std::string_view row, const std::string& cause) {
  for_each_line(row, [&](std::string_view line) {
    rejected_.push_back({static_cast<std::uint32_t>(line.data() - text_.data()),
                         line.data() == row.data() ? cause : "it is part of the bad row above it"});
  });
}

bool Chunk::drop_rejected() {
  if (rejected_.empty()) return false;
  std::ranges::stable_sort(rejected_, {}, &Rejected::begin);
  const auto repeats = std::ranges::unique(rejected_, {}, &Rejected::begin);
  rejected_.erase(repeats.begin(), repeats.end());

  const std::span all(rows_.as<Row>(), rows().size());
  const auto dropped = std::ranges::remove_if(all, [&](Row row) {
    return std::ranges::binary_search(rejected_, row.begin, {}, &Rejected::begin);
  });
  rows_.resize((all.size() - dropped.size()) * sizeof(Row));
  return !dropped.empty();
}

}  // namespace yoke::detail::csv
