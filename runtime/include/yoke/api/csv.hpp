#pragma once

// CSV and TSV files, with columns by name. docs/reference/csv.md says what is detected and what is
// refused.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <yoke/api/table_columns.hpp>

namespace yoke {

/// What is left unset is detected, for each file by itself.
struct CsvOptions {
  /// A space stands for any run of spaces.
  std::optional<char> delimiter = std::nullopt;
  /// '.' or ','. The other one may then group thousands.
  std::optional<char> decimal = std::nullopt;
  /// From 1; or 0 where there is no header, and the columns are "#1", "#2" and so on.
  std::optional<std::uint32_t> header_line = std::nullopt;
  /// Whether unquoted text loses the spaces around it.
  std::optional<bool> trim = std::nullopt;
  /// False makes a quote an ordinary character.
  bool quotes = true;
  /// Cells that count as empty, such as "NA". A number also matches by its value.
  std::vector<std::string> missing{};
  std::uint64_t most_row_bytes = std::uint64_t{4} << 20;
  /// What precedes a quote inside a quoted cell: '"', which is the default, or Spark's '\\'.
  std::optional<char> escape = std::nullopt;
  /// A name that iconv knows, such as "windows-1252", or "bytes" to take text as it is. By default
  /// text must be UTF-8, unless the file shows that it is UTF-16 or UTF-32.
  std::string encoding{};
  /// Whether a row with only empty cells, which in a file of one column is a blank line, is a row
  /// of missing values. If not, it is skipped.
  std::optional<bool> keep_empty_rows = std::nullopt;
};

namespace detail {

SourcePtr csv_files(const Paths& paths, std::vector<TableField> fields, const CsvOptions& options);

}  // namespace detail

/// A Tuple for each row, or with one type the cell itself. A type is Text, a number, or a Maybe of
/// a number for cells that may be empty. Positions are bytes.
///
///   auto sales = yoke::csv<yoke::Text, yoke::Maybe<double>>("sales.csv", {"city", "price"});
template <detail::TableCell... Ts>
detail::TableDataset<Ts...> csv(const Paths& paths, const TableColumn (&columns)[sizeof...(Ts)],
                                const CsvOptions& options = {}) {
  return detail::TableDataset<Ts...>(
      detail::csv_files(paths, detail::table_fields<Ts...>(columns), options));
}

/// For each row, the numbers in the columns `names`, in that order.
template <detail::NpyNumber T>
Dataset<Span<T>> csv_rows(const Paths& paths, const std::vector<std::string>& names,
                          const CsvOptions& options = {}) {
  return csv<Span<T>>(paths, {TableColumn(names)}, options);
}

/// The names in the header, less their padding: the first file's, and then those that only later
/// files have.
std::vector<std::string> csv_columns(const Paths& paths, const CsvOptions& options = {});

}  // namespace yoke
