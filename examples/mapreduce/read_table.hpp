#pragma once

// Lets an example take CSV, Parquet and JSON Lines alike.

#include <string>
#include <vector>

#include <yoke/yoke.hpp>

template <class... Ts>
auto read_table(const yoke::Paths& paths, const yoke::TableColumn (&columns)[sizeof...(Ts)],
                const yoke::CsvOptions& csv) {
  const yoke::TableKind kind = yoke::table_kind(paths);
  return kind == yoke::TableKind::parquet ? yoke::parquet<Ts...>(paths, columns)
         : kind == yoke::TableKind::jsonl ? yoke::jsonl<Ts...>(paths, columns)
                                          : yoke::csv<Ts...>(paths, columns, csv);
}

inline std::vector<std::string> table_columns(const yoke::Paths& paths,
                                              const yoke::CsvOptions& csv) {
  const yoke::TableKind kind = yoke::table_kind(paths);
  return kind == yoke::TableKind::parquet ? yoke::parquet_columns(paths)
         : kind == yoke::TableKind::jsonl ? yoke::jsonl_columns(paths)
                                          : yoke::csv_columns(paths, csv);
}
