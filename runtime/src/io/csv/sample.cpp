#include "io/csv/sample.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "io/csv/cells.hpp"

namespace yoke::detail::csv {
namespace {

constexpr std::size_t most_sample_rows = 2000;

void add_cell(SampleRow& row, std::string_view cell, Syntax syntax) {
  if (row.cells.size() > most_columns) return;
  row.cells.push_back(cell);
  std::string spare;
  if (trimmed(cell_text(cell, syntax, spare)).empty()) return;
  ++row.filled;
  row.used = row.cells.size();
}

}  // namespace

std::string_view SampleText::take_line() {
  const std::string_view taken = bytes.substr(0, bytes.find_first_of("\r\n"));
  const std::size_t newline = bytes.substr(taken.size()).starts_with("\r\n") ? 2 : 1;
  const std::size_t length = std::min(taken.size() + newline, bytes.size());
  bytes.remove_prefix(length);
  offset += length;
  ++line;
  return taken;
}

Sample::Sample(const SampleText& text, Syntax read_as) : syntax(read_as), begin(text.offset) {
  const std::string_view bytes = text.bytes;
  const std::size_t end = bytes.size() + (text.reaches_end ? 1 : 0);
  Scanner scanner(syntax);
  SampleRow row;
  std::uint64_t line = row.line = text.line;
  for (std::size_t at = 0, row_begin = 0, cell_begin = 0; at < end; ++at) {
    const char byte = at < bytes.size() ? bytes[at] : '\n';
    const bool ends_crlf = byte == '\n' && at > 0 && bytes[at - 1] == '\r';
    if (is_newline(byte) && !ends_crlf) ++line;
    const Scanner::Event event = scanner.step(byte);
    if (event != Scanner::Event::cell_end && event != Scanner::Event::row_end) continue;
    const std::size_t from = std::exchange(cell_begin, at + 1);
    const bool is_padding = event == Scanner::Event::row_end && !row.cells.empty() &&
                            is_trailing_space(bytes, from - 1, at, syntax);
    if (!ends_crlf && !is_padding) add_cell(row, bytes.substr(from, at - from), syntax);
    if (event != Scanner::Event::row_end) continue;

    const bool blank = is_blank(bytes.substr(row_begin, at - row_begin), syntax);
    const bool follows_blank = ends_crlf ? row.follows_blank : blank;
    row.begin = text.offset + std::exchange(row_begin, at + 1);
    row.end = text.offset + std::min(at + 1, bytes.size());
    if (!blank) rows.push_back(std::move(row));
    if (rows.size() == most_sample_rows) break;
    row = {};
    row.line = line;
    row.follows_blank = follows_blank;
  }
}

void Sample::drop_empty_rows() {
  const auto is_empty = [](const SampleRow& row) {
    return row.filled == 0 && row.cells.size() > 1;
  };
  for (std::size_t i = 1; i < rows.size(); ++i) rows[i].follows_blank |= is_empty(rows[i - 1]);
  std::erase_if(rows, is_empty);
}

std::vector<std::string> Sample::texts(const SampleRow& row) const {
  std::vector<std::string> result;
  result.reserve(row.cells.size());
  std::string spare;
  for (const std::string_view cell : row.cells) {
    result.emplace_back(trimmed(cell_text(cell, syntax, spare)));
  }
  return result;
}

std::size_t Sample::usual_cells(std::size_t first) const {
  // A lone cell counts half, so that the lines of a title do not outvote a short table.
  std::map<std::size_t, std::size_t> votes{{0, 0}};
  for (std::size_t i = first; i < rows.size(); ++i) {
    votes[rows[i].cells.size()] += std::min<std::size_t>(rows[i].cells.size(), 2);
  }
  // Of equals the first seen wins, since that is the header's.
  std::size_t usual = 0;
  for (std::size_t i = first; i < rows.size(); ++i) {
    if (votes[rows[i].cells.size()] > votes[usual]) usual = rows[i].cells.size();
  }
  return usual;
}

}  // namespace yoke::detail::csv
