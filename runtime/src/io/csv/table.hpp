#pragma once

// What the driver learns from the start of a file, and sends to every rank.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <yoke/api/csv.hpp>

#include "io/csv/empty_rows.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/syntax.hpp"
#include "io/files.hpp"

namespace yoke::detail::csv {

/// What is read from every file of a source.
struct Request {
  std::vector<TableField> columns;
  std::vector<std::string> missing;
  std::uint64_t most_row_bytes = 0;
  bool needs_utf8 = true;

  void fields(auto& archive) { archive(columns, missing, most_row_bytes, needs_utf8); }
};

struct Table {
  Syntax syntax;
  Decimal decimal{};
  /// The offset of the first row of data.
  std::uint64_t start = 0;
  /// In every row. Those past `header_cells` are empty, as where each row ends in a delimiter.
  std::uint32_t cells = 0;
  std::uint32_t header_cells = 0;
  /// For each column of the request, the cell that each of its names stands for.
  std::vector<std::vector<std::uint32_t>> cells_read;
  /// The header's line as it lies in the file, if a row that repeats it is a bad one.
  std::string header;
  /// Whether a quoted cell is refused if each of its lines looks like a row. Files with another
  /// delimiter than a comma are often written with no quoting at all.
  bool doubts_quoted_lines = false;
  EmptyRows empty_rows;

  void fields(auto& archive) {
    archive(syntax, decimal, start, cells, header_cells, cells_read, header, doubts_quoted_lines,
            empty_rows);
  }
};

/// What a file calls its columns.
struct Heading {
  std::vector<std::string> names;
  /// If not, the names are "#1", "#2" and so on.
  bool has_header = false;

  void fields(auto& archive) { archive(names, has_header); }
};

struct Inspection {
  Table table;
  Heading heading;
};

/// Nothing for a file that is empty or blank. `first` is of the dataset's first file, if this is a
/// later one: a column's number means the column that has that number there. Throws InputError.
std::optional<Inspection> inspect(const FileEntry& entry, const std::vector<TableField>& columns,
                                  const CsvOptions& options, const std::optional<Heading>& first);

}  // namespace yoke::detail::csv
