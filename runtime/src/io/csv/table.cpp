#include "io/csv/table.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/utf8.hpp"
#include "io/csv/cells.hpp"
#include "io/csv/first_row.hpp"
#include "io/csv/habits.hpp"
#include "io/csv/names.hpp"
#include "io/csv/table_start.hpp"
#include "io/input_notices.hpp"

namespace yoke::detail::csv {
namespace {

std::uint32_t find_column(const std::string& place, const std::string& name, const NameIndex& index,
                          const std::vector<std::string>& names, const Header& header) {
  const std::vector<std::uint32_t> found = index.find(name);
  if (found.size() == 1) return found.front();
  if (found.size() > 1) {
    throw InputError(fmt::format(
        "{0}: {1} could be column {2}, {3}, or column {4}, {5}; ask for '#{2}' or '#{4}'", place,
        shown(name), found[0] + 1, shown(names[found[0]]), found[1] + 1, shown(names[found[1]])));
  }
  std::string advice;
  if (const auto odd = std::ranges::find_if_not(names, is_utf8); odd != names.end()) {
    advice = "; " + not_utf8(*odd);
  } else if (header.rival_line) {
    advice = fmt::format("; if line {} is the header, set {}", *header.rival_line,
                         option("header_line"));
  } else if (names.size() == 1) {
    advice = fmt::format("; if that is no header, set {} or {}", option("delimiter"),
                         option("header_line"));
  }
  throw InputError(fmt::format("{}: there is no column {}; the columns are {}{}", place,
                               shown(name), list_names(names), advice));
}

void check_names(const std::string& place, const std::vector<std::string>& names) {
  if (names.size() > most_columns) {
    throw InputError(fmt::format("{}: there are more than {} columns", place, most_columns));
  }
  if (std::ranges::any_of(names, [](const auto& name) { return name.find('\0') < name.size(); })) {
    throw InputError(place + ": there are zero bytes, so this is no CSV text; save it as CSV");
  }
}

std::vector<std::string> names_in(const std::vector<TableField>& columns) {
  std::vector<std::string> names;
  for (const TableField& column : columns)
    names.insert(names.end(), column.names.begin(), column.names.end());
  return names;
}

/// `columns`, with each number replaced by the name that it has in `first`.
std::vector<TableField> named_as_in(const Heading& first, std::vector<TableField> columns) {
  const NameIndex index(first.names);
  for (TableField& column : columns) {
    for (std::string& name : column.names) {
      const std::vector<std::uint32_t> found = index.find(name);
      if (!is_column_number(name) || found.size() != 1) continue;
      const std::string& known = first.names[found.front()];
      if (index.find(known).size() == 1) name = known;
    }
  }
  return columns;
}

/// One notice serves all the files of a folder.
void notify(const FileEntry& entry, std::string_view topic, const std::string& message) {
  print_notice_once(
      fmt::format("{} {}", topic, std::filesystem::path(entry.name).parent_path().native()),
      message);
}

/// For a first row that no wanted name has shown to be a header. `reads_rows` is false where only
/// the names are asked for, and whoever then reads columns by those names means a header.
bool is_header(const FileEntry& entry, const std::string& place, const Header& found,
               bool reads_rows, const CsvOptions& options, const std::optional<Heading>& first) {
  const FirstRow verdict = judge_first_row(found, options.missing);
  const std::vector<std::string> cells = found.sample.texts(found.sample.rows[found.row]);
  const bool is_unclear = verdict == FirstRow::unclear_text || verdict == FirstRow::unclear_numbers;
  if (verdict == FirstRow::data || (is_unclear && first && !first->has_header)) return false;
  if (!reads_rows && verdict != FirstRow::unclear_numbers) return true;
  // A later file whose header were that of the first would have been read by its names.
  if (is_unclear || (first && verdict == FirstRow::likely_header)) {
    throw InputError(fmt::format(
        "{}: {} could be a header or data; set {} to the header's line, or to 0 if there is none",
        place, verdict == FirstRow::unclear_numbers ? "these numbers" : list_names(cells),
        option("header_line")));
  }
  if (cells.size() > 1 && (cells.front().empty() || cells.front() == "Unnamed: 0")) {
    throw InputError(fmt::format(
        "{}: the first column has no name, as pandas' index has none; ask for the columns by name, "
        "or set {} to count that one too",
        place, option("header_line")));
  }
  if (verdict == FirstRow::likely_header) {
    notify(entry, "header",
           fmt::format("{}: taking {} for the header; if that is data, set {} to 0", place,
                       list_names(cells), option("header_line")));
  }
  return true;
}

Inspection inspect_from(const FileEntry& entry, const Header& header, std::string_view start,
                        const std::vector<TableField>& columns, const CsvOptions& options,
                        const std::optional<Heading>& first) {
  const Sample& sample = header.sample;
  const SampleRows rows = SampleRows(sample.rows).subspan(header.row);
  const std::string place = fmt::format("'{}' line {}", entry.name, rows.front().line);
  std::vector<std::string> names = sample.texts(rows.front());
  check_names(place, names);
  const bool has_header =
      options.header_line ? *options.header_line != 0
                          : !std::ranges::all_of(names_in(columns), is_column_number) ||
                                is_header(entry, place, header, !columns.empty(), options, first);
  const SampleRows data = rows.subspan(has_header ? 1 : 0);
  const std::size_t cells = cells_in_rows(rows.front(), data, sample.usual_cells(header.row + 1));
  names.resize(std::min(names.size(), cells));
  for (std::size_t i = 0; i < names.size() && !has_header; ++i)
    names[i] = fmt::format("#{}", i + 1);

  Table table;
  table.syntax = sample.syntax;
  table.syntax.escape = options.escape.value_or('"');
  table.syntax.trim = table.syntax.has_runs_of_spaces() || options.trim.value_or(is_padded(rows));
  table.start = has_header ? rows.front().end : header.row == 0 ? sample.begin : rows.front().begin;
  table.cells = static_cast<std::uint32_t>(cells);
  table.header_cells = static_cast<std::uint32_t>(names.size());
  if (has_header && cells > 1 && !options.header_line) {
    const std::string_view line =
        start.substr(rows.front().begin, rows.front().end - rows.front().begin);
    table.header = line.substr(0, line.find_last_not_of("\r\n") + 1);
  }
  table.doubts_quoted_lines = cells > 1 && table.syntax.delimiter != ',' && !options.escape;
  table.empty_rows = empty_rows_of(FileText(entry, '"'), table.syntax, rows.front().end, columns,
                                   options.keep_empty_rows);
  const NameIndex index(names);
  for (const TableField& column : columns) {
    std::vector<std::uint32_t>& read = table.cells_read.emplace_back();
    for (const std::string& name : column.names) {
      read.push_back(find_column(place, name, index, names, header));
    }
  }
  table.decimal = !options.decimal          ? find_decimal(table, columns, data)
                  : *options.decimal == ',' ? Decimal::comma
                                            : Decimal::point;
  if (header.row > 0 && !columns.empty()) {
    notify(entry, "title",
           fmt::format("{} starts the table; passing over the {} above it", place,
                       header.row == 1 ? "row" : fmt::format("{} rows", header.row)));
  }

  // A delimiter that ends every line makes no column.
  const auto is_last_used = [&](const SampleRow& row) { return row.used >= names.size(); };
  while (names.size() > 1 && std::ranges::none_of(rows, is_last_used)) names.pop_back();
  if (!has_header && !options.header_line && header.names_in_comment.size() == names.size())
    return {std::move(table), {header.names_in_comment, true}};
  return {std::move(table), {std::move(names), has_header}};
}

}  // namespace

std::optional<Inspection> inspect(const FileEntry& entry, const std::vector<TableField>& columns,
                                  const CsvOptions& options, const std::optional<Heading>& first) {
  std::string start;
  const std::vector<std::string> wanted = names_in(columns);
  if (first && first->has_header && std::ranges::any_of(wanted, is_column_number)) {
    const std::vector<TableField> named = named_as_in(*first, columns);
    const std::optional<Header> header = read_header(entry, names_in(named), options, start);
    if (header && header->has(names_in(named)))
      return inspect_from(entry, *header, start, named, options, first);
  }
  const std::optional<Header> header = read_header(entry, wanted, options, start);
  if (!header) return std::nullopt;
  return inspect_from(entry, *header, start, columns, options, first);
}

}  // namespace yoke::detail::csv
