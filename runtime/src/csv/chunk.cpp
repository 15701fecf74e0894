#include "csv/chunk.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "csv/cells.hpp"

namespace yoke::detail::csv {
namespace {

/// Also true of a few other bytes, such as a quote and all that start like a no-break space.
bool may_be_padding(char byte) { return static_cast<unsigned char>(byte) <= '"' || byte == '\xc2'; }

/// A stray quote can swallow many lines, which whoever sets the row aside must be told.
std::string lines_taken(std::string_view row) {
  while (!row.empty() && is_newline(row.back())) row.remove_suffix(1);
  const auto more = std::max(std::ranges::count(row, '\n'), std::ranges::count(row, '\r'));
  return more > 0 ? fmt::format(", in a row that runs over {} lines", more + 1) : "";
}

std::string quote_fault(std::string_view fault, std::string_view row) {
  return fmt::format("{}{}; double the quotes inside a quoted cell, or set {} to false", fault,
                     lines_taken(row), option("quotes"));
}

}  // namespace

void Chunk::load(const OpenFile& file, std::uint64_t offset, std::size_t bytes, Syntax syntax) {
  text_.clear();
  file.read(offset, text_.extend(bytes), bytes);
  ends_file_ = offset + bytes == file.size();
  if (ends_file_) text_.append("\n", 1);
  find_marks({text_.as<char>(), text_.size()}, syntax, marks_);
  rows_.clear();
  rejected_.clear();
}

bool Chunk::is_regular(std::uint32_t cells) const {
  const std::span<const std::uint32_t> ends = marks_.ends();
  if (marks_.rows * cells > ends.size() || !marks_.faults.empty()) return false;
  // There are only that many newlines, so no other mark is one.
  bool regular = true;
  for (std::size_t row = 1; row <= marks_.rows; ++row) {
    const char byte = text_.as<char>()[ends[row * cells - 1]];
    regular &= (byte == '\n') | (byte == '\r');
  }
  return regular;
}

Chunk::Cut Chunk::cut_rows(const Table& table, std::uint64_t owned_bytes,
                           std::uint64_t most_row_bytes) {
  const char* const text = text_.as<char>();
  const std::uint32_t* const ends = marks_.ends().data();
  const std::uint32_t cells = table.cells;
  const char delimiter = table.syntax.delimiter;
  const bool regular = is_regular(cells) && cells == table.header_cells;

  rows_.resize(marks_.rows * sizeof(Row));
  Row* out = rows_.as<Row>();
  Row row{0, 0};
  std::size_t left = marks_.rows;
  for (; left > 0; --left) {
    while (is_newline(text[row.begin])) ++row.begin;
    std::uint32_t last_mark = row.first_mark + (regular ? cells - 1 : 0);
    while (!regular && !is_newline(text[ends[last_mark]])) ++last_mark;
    const std::uint32_t end = ends[last_mark];
    if (row.begin >= owned_bytes || end - row.begin > most_row_bytes) break;

    const char first = text[row.begin + (text[row.begin] == '"')];
    const bool is_filled = !may_be_padding(first) && first != delimiter;
    if ((regular && is_filled) || admit(table, row, last_mark)) *out++ = row;
    row = {end + 1, last_mark + 1};
  }
  rows_.resize(static_cast<std::size_t>(out - rows_.as<Row>()) * sizeof(Row));

  const std::size_t file_bytes = text_.size() - (ends_file_ ? 1 : 0);
  while (row.begin < file_bytes && is_newline(text[row.begin])) ++row.begin;
  if (row.begin >= file_bytes) return {file_bytes, false};
  if (row.begin >= owned_bytes) return {row.begin, false};
  if (left > 0 || file_bytes - row.begin > most_row_bytes) return {row.begin, true};
  if (!ends_file_) return {row.begin, false};
  reject(row, quote_fault("a quote is never closed", {text + row.begin, file_bytes - row.begin}));
  return {file_bytes, false};
}

bool Chunk::admit(const Table& table, Row row, std::uint32_t last_mark) {
  const std::span<const std::uint32_t> ends = marks_.ends();
  const std::string_view line(text_.as<char>() + row.begin, ends[last_mark] - row.begin);
  const auto fault = std::ranges::lower_bound(marks_.faults, row.begin);
  if (fault != marks_.faults.end() && *fault < ends[last_mark]) {
    const std::string_view rest = line.substr(*fault - row.begin);
    reject(row, quote_fault(shown(rest) + " follows a closing quote", line));
    return false;
  }
  if (is_blank(line, table.syntax)) return false;

  const std::uint32_t count = last_mark - row.first_mark + 1;
  if (count == table.cells) {
    if (count == table.header_cells) return true;
    const std::uint32_t past_header = ends[row.first_mark + table.header_cells - 1] - row.begin;
    if (is_blank(line.substr(past_header), table.syntax)) return true;
  }
  const std::uint32_t expected = count == table.cells ? table.header_cells : table.cells;
  reject(row, fmt::format("{} cell{} where {} {} expected{}: {}", count, count == 1 ? "" : "s",
                          expected, expected == 1 ? "is" : "are", lines_taken(line), shown(line)));
  return false;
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
