#include "io/csv/table_start.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "io/csv/cells.hpp"
#include "io/csv/file_text.hpp"
#include "io/csv/names.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/own_dialect.hpp"
#include "io/csv/quoting.hpp"

namespace yoke::detail::csv {
namespace {

void skip_byte_order_marks(SampleText& text) {
  for (; text.bytes.starts_with(byte_order_mark); text.offset += byte_order_mark.size()) {
    text.bytes.remove_prefix(byte_order_mark.size());
  }
}

/// Passes Excel's `sep=;` line, and the lines above a header that was given.
void skip_preamble(SampleText& text, CsvOptions& options) {
  SampleText rest = text;
  std::string spare;
  const std::string_view line = cell_text(rest.take_line(), {}, spare);
  if (line.size() >= 5 && starts_like_sep_line(line) && line[4] != '"' &&
      line.find_first_not_of(line[4], 4) == std::string_view::npos) {
    if (!options.delimiter) options.delimiter = line[4];
    text = rest;
  }
  while (text.line < options.header_line.value_or(0) && !text.bytes.empty()) text.take_line();
}

/// As if `text` had no comments.
std::optional<Header> header_of(const std::string& file, SampleText text,
                                const std::vector<std::string>& wanted, CsvOptions options) {
  std::optional<Header> header = header_in_own_dialect(text, wanted, options);
  if (!header) {
    skip_preamble(text, options);
    header = find_header(file, text, wanted, options);
  }
  const auto has_columns = [](const SampleRow& row) { return row.cells.size() > 1; };
  if (!header || options.delimiter || std::ranges::any_of(header->sample.rows, has_columns) ||
      (header->has(wanted) && !std::ranges::all_of(wanted, is_column_number)))
    return header;
  std::optional<Header> spaced = header_under_spaces(text, wanted, options);
  return spaced ? std::move(spaced) : std::move(header);
}

/// Removes the lines that start with a comment's mark from the front of `text`, and blank ones
/// between them. Returns the text from each on.
std::vector<SampleText> take_marked_lines(SampleText& text) {
  std::vector<SampleText> marked;
  for (SampleText rest = text; !rest.bytes.empty();) {
    const SampleText from = rest;
    const std::string_view line = rest.take_line();
    if (trimmed(line).empty()) continue;
    if (!starts_like_comment(line)) break;
    marked.push_back(from);
    text = rest;
  }
  return marked;
}

/// The cells of the first line of `text`, if it is as wide as `table`.
std::optional<std::vector<std::string>> as_row_of(SampleText text, const Header& table) {
  text.bytes = SampleText(text).take_line();
  text.reaches_end = true;
  const Sample line(text, table.sample.syntax);
  if (line.rows.empty() ||
      line.rows.front().cells.size() != table.sample.rows[table.row].cells.size())
    return std::nullopt;
  return line.texts(line.rows.front());
}

/// A key may start with a mark too, as "#tag" does. A comment has a space or more marks after its
/// first, and no number for a cell.
bool is_row_of(const SampleText& marked, const Header& table) {
  const std::optional<std::vector<std::string>> cells = as_row_of(marked, table);
  if (!cells || table.row > 0) return false;
  const bool is_set_off = marked.bytes.substr(1).find_first_of(" \t\r\n#%") == 0;
  if (!is_set_off) return true;
  return !table.sample.syntax.has_runs_of_spaces() && !looks_like_number(cells->front()) &&
         std::ranges::any_of(*cells, looks_like_number) && cells->front().size() > 1;
}

SampleText without_mark(SampleText text) {
  const std::size_t mark_bytes = std::min(text.bytes.find_first_not_of("#% "), text.bytes.size());
  text.bytes.remove_prefix(mark_bytes);
  text.offset += mark_bytes;
  return text;
}

std::optional<Header> header_below_comments(const std::string& file, const SampleText& text,
                                            const std::vector<std::string>& wanted,
                                            const CsvOptions& options) {
  SampleText body = text;
  std::vector<SampleText> marked;
  if (options.header_line.value_or(0) == 0) marked = take_marked_lines(body);
  std::optional<Header> header = header_of(file, body, wanted, options);
  if (marked.empty()) return header;

  if (!std::ranges::all_of(wanted, is_column_number)) {
    if (header && header->has(wanted)) return header;
    // The last comment may have the names, as NumPy's has.
    for (const SampleText& from : {without_mark(marked.back()), marked.back(), text}) {
      std::optional<Header> named = header_of(file, from, wanted, options);
      if (named && named->has(wanted)) return named;
    }
    return header ? std::move(header) : header_of(file, text, wanted, options);
  }
  if (!header) return text.reaches_end ? header_of(file, text, wanted, options) : std::nullopt;
  std::size_t comments = marked.size();
  while (comments > 0 && is_row_of(marked[comments - 1], *header)) --comments;
  if (comments < marked.size()) header = header_of(file, marked[comments], wanted, options);
  if (header) header->follows_comments = comments > 0;
  if (header && comments > 0) {
    if (auto names = as_row_of(marked[comments - 1], *header)) header->names_in_comment = *names;
  }
  return header;
}

}  // namespace

std::optional<Header> read_header(const FileEntry& entry, const std::vector<std::string>& wanted,
                                  const CsvOptions& options, std::string& start) {
  constexpr std::uint64_t first_bytes = 64 << 10;
  const FileText file(entry, options.escape.value_or('"'));
  const std::uint64_t most_bytes = std::min(file.size(), 2 * options.most_row_bytes + first_bytes);
  for (std::uint64_t bytes = first_bytes;; bytes *= 8) {
    start.resize(std::min(bytes, most_bytes));
    file.read(0, start.data(), start.size());
    SampleText text{.bytes = start, .reaches_end = start.size() == file.size()};
    skip_byte_order_marks(text);
    if (bytes < most_bytes && !has_whole_row(text.bytes)) continue;
    std::optional<Header> header = header_below_comments(entry.name, text, wanted, options);
    const bool is_enough =
        header && header->sample.rows.size() > header->row + most_rows_above_header;
    if (!is_enough && bytes < most_bytes) continue;
    if (header) return header;
    if (!text.reaches_end) {
      throw InputError(
          fmt::format("'{}' has no whole row in its first {} bytes; if it is CSV, close "
                      "the quote in its header or raise {}",
                      entry.name, most_bytes, option("most_row_bytes")));
    }
    if (text.bytes.find('"') != std::string_view::npos) {
      throw InputError(
          fmt::format("'{}': a quote in the header is never closed; if quotes are "
                      "plain text here, set {} to false",
                      entry.name, option("quotes")));
    }
    if (options.header_line > 1 && file.size() > 0) {
      throw InputError(fmt::format("'{}' has nothing from line {} on; lower {}", entry.name,
                                   *options.header_line, option("header_line")));
    }
    return std::nullopt;
  }
}

}  // namespace yoke::detail::csv
