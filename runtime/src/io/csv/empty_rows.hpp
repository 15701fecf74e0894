#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <yoke/api/table_columns.hpp>

#include "io/csv/file_text.hpp"
#include "io/csv/syntax.hpp"

namespace yoke::detail::csv {

/// What becomes of a file's rows that have the right number of cells, all empty and none quoted.
/// Spreadsheets write gaps so, and Polars and DuckDB write rows of nulls so.
struct EmptyRows {
  enum class Use : std::uint8_t { kept, skipped, skipped_with_notice };

  Use use = Use::skipped;
  /// One that starts before this offset is a bad row, since it could be either.
  std::uint64_t doubted_until = 0;

  void fields(auto& archive) { archive(use, doubted_until); }
};

/// `keep` is the user's choice, and `first_row_end` the offset past the first row's newline.
EmptyRows empty_rows_of(const FileText& file, Syntax syntax, std::uint64_t first_row_end,
                        std::span<const TableField> columns, std::optional<bool> keep);

}  // namespace yoke::detail::csv
