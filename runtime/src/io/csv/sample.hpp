#pragma once

// The first rows of a file, from which its dialect is told.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv/syntax.hpp"

namespace yoke::detail::csv {

inline constexpr std::size_t most_columns = 100'000;
/// Among the rows that are not blank.
inline constexpr std::size_t most_rows_above_header = 100;

/// Whole lines from near the start of a file.
struct SampleText {
  std::string_view bytes;
  /// Where they start in the file.
  std::uint64_t offset = 0;
  std::uint64_t line = 1;
  bool reaches_end = false;

  /// Removes the first line, and returns it less its newline.
  std::string_view take_line();
};

struct SampleRow {
  std::uint64_t line = 0;
  /// Offsets in the file; `end` is past the newline.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool follows_blank = false;
  /// As they lie in the file. At most one more than `most_columns`.
  std::vector<std::string_view> cells;
  /// How many cells are not empty, and how many there are up to the last such.
  std::size_t filled = 0;
  std::size_t used = 0;
};

/// The sample's rows under one delimiter.
struct Sample {
  Sample(const SampleText& text, Syntax read_as);

  /// Takes the rows of several quoted, empty cells for blank ones, as a search for the header must.
  void drop_empty_rows();

  /// The cells, unquoted and trimmed.
  std::vector<std::string> texts(const SampleRow& row) const;

  /// The most common number of cells from row `first` on, or 0 if there is no such row.
  std::size_t usual_cells(std::size_t first) const;

  Syntax syntax;
  /// The offset in the file at which it starts.
  std::uint64_t begin;
  /// Those that are whole and not blank.
  std::vector<SampleRow> rows;
};

}  // namespace yoke::detail::csv
