#include "io/csv/own_dialect.hpp"

#include <algorithm>
#include <utility>

#include "io/csv/cells.hpp"
#include "io/csv/names.hpp"
#include "io/csv/quoting.hpp"

namespace yoke::detail::csv {
namespace {

/// The first one outside quotes in the first row, or a comma for a table of one column.
char first_delimiter(std::string_view text) {
  bool is_quoted = false;
  for (const char byte : text) {
    if (byte == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (is_newline(byte)) break;
    if (usual_delimiters.find(byte) != std::string_view::npos) return byte;
  }
  return ',';
}

bool is_spelled_as_written(const SampleRow& row, Syntax syntax, bool is_header) {
  const auto is_empty = [](std::string_view cell) { return cell.empty() || cell == "\"\""; };
  const bool quotes_empty_cells = is_header || std::ranges::all_of(row.cells, is_empty);
  std::string spare;
  return std::ranges::all_of(row.cells, [&](std::string_view cell) {
    if (is_empty(cell)) return quotes_empty_cells != cell.empty();
    if (!cell.starts_with('"')) return !needs_quotes(cell, syntax.delimiter);
    const std::string_view text = cell_text(cell, syntax, spare);
    const auto quotes = static_cast<std::size_t>(std::ranges::count(text, '"'));
    return cell.size() == text.size() + quotes + 2 &&
           (needs_quotes(text, syntax.delimiter) || starts_like_comment(text));
  });
}

}  // namespace

bool has_whole_row(std::string_view text) {
  Scanner scanner({.delimiter = first_delimiter(text)});
  for (const char byte : text) {
    if (scanner.step(byte) == Scanner::Event::row_end) return true;
  }
  return false;
}

std::optional<Header> header_in_own_dialect(const SampleText& text,
                                            const std::vector<std::string>& wanted,
                                            const CsvOptions& options) {
  if (!options.quotes || options.header_line > 1) return std::nullopt;
  Sample sample(text, {.delimiter = options.delimiter.value_or(first_delimiter(text.bytes))});
  if (sample.rows.empty()) return std::nullopt;
  const SampleRow& first = sample.rows.front();
  const auto fits = [&](const SampleRow& row) {
    const bool is_header = &row == &first && options.header_line != 0U;
    return row.cells.size() == first.cells.size() && !row.follows_blank &&
           is_spelled_as_written(row, sample.syntax, is_header);
  };
  if (!std::ranges::all_of(sample.rows, fits)) return std::nullopt;

  const std::vector<std::string> names = sample.texts(first);
  const NameIndex index(names);
  const auto is_missing = [&](const std::string& name) {
    return !is_column_number(name) && index.find(name).empty();
  };
  if (std::ranges::any_of(wanted, is_missing)) return std::nullopt;
  return Header{std::move(sample), 0, std::nullopt};
}

}  // namespace yoke::detail::csv
