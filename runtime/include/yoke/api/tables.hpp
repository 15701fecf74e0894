#pragma once

// Parquet and JSON Lines files, with columns by name as csv() has them. docs/reference/tables.md
// says how each type is read.

#include <cstdint>
#include <string>
#include <vector>

#include <yoke/api/table_columns.hpp>

namespace yoke {
namespace detail {

SourcePtr parquet_files(const Paths& paths, std::vector<TableField> fields);
SourcePtr jsonl_files(const Paths& paths, std::vector<TableField> fields);

}  // namespace detail

/// A Tuple for each row, or with one type the cell itself. A type is Text, a number, a Maybe of a
/// number for cells that may be null, or a Span of numbers for a list. "a.b" is a struct's field,
/// and a folder named `key=value` gives its files a column. Positions are rows.
///
///   auto sales = yoke::parquet<yoke::Text, yoke::Maybe<double>>("sales/", {"city", "price"});
template <detail::TableCell... Ts>
detail::TableDataset<Ts...> parquet(const Paths& paths,
                                    const TableColumn (&columns)[sizeof...(Ts)]) {
  return detail::TableDataset<Ts...>(
      detail::parquet_files(paths, detail::table_fields<Ts...>(columns)));
}

/// Likewise for files with a JSON object on each line, where a field that is absent counts as null.
/// Positions are bytes.
template <detail::TableCell... Ts>
detail::TableDataset<Ts...> jsonl(const Paths& paths, const TableColumn (&columns)[sizeof...(Ts)]) {
  return detail::TableDataset<Ts...>(
      detail::jsonl_files(paths, detail::table_fields<Ts...>(columns)));
}

/// The names that any of the files has, in the order of their first use.
std::vector<std::string> parquet_columns(const Paths& paths);
/// Reads the files once.
std::vector<std::string> jsonl_columns(const Paths& paths);

enum class TableKind : std::uint8_t { csv, parquet, jsonl };

/// By the start of the first file that is not empty.
TableKind table_kind(const Paths& paths);

}  // namespace yoke
