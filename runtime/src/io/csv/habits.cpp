#include "io/csv/habits.hpp"

#include <algorithm>
#include <numeric>

#include "io/csv/cells.hpp"

namespace yoke::detail::csv {
namespace {

/// How many more of these cells show a decimal comma than a point.
std::int64_t lead_of_commas(const Table& table, const std::vector<std::uint32_t>& cells,
                            SampleRows data) {
  std::int64_t lead = 0;
  std::string spare;
  for (const SampleRow& row : data) {
    if (row.cells.size() != table.cells) continue;
    for (const std::uint32_t cell : cells) {
      if (row.cells[cell].find_first_of(".,") == std::string_view::npos) continue;
      const auto vote = decimal_shown_by(trimmed(cell_text(row.cells[cell], table.syntax, spare)));
      if (vote) lead += vote == Decimal::comma ? 1 : -1;
    }
  }
  return lead;
}

}  // namespace

std::size_t cells_in_rows(const SampleRow& header, SampleRows data, std::size_t usual) {
  const bool only_empty_ones_differ =
      usual >= std::max<std::size_t>(header.used, 1) &&
      std::ranges::all_of(data, [&](const SampleRow& row) {
        return row.cells.size() != usual || row.used <= header.cells.size();
      });
  const auto like_header = [&](const SampleRow& row) {
    return row.cells.size() == header.cells.size();
  };
  return only_empty_ones_differ && std::ranges::none_of(data, like_header) ? usual
                                                                           : header.cells.size();
}

bool is_padded(SampleRows rows) {
  const auto touch = [](std::string_view left, std::string_view right) {
    return !left.ends_with(' ') && !right.starts_with(' ') && !right.starts_with('"') &&
           !right.empty();
  };
  const auto is_set_off = [&](const SampleRow& row) {
    return std::ranges::adjacent_find(row.cells, touch) == row.cells.end();
  };
  const auto has_padding = [](std::string_view cell) { return trimmed(cell) != cell; };
  return std::ranges::any_of(rows.front().cells, has_padding) && rows.front().cells.size() > 1 &&
         std::ranges::all_of(rows, is_set_off);
}

Decimal find_decimal(const Table& table, const std::vector<TableField>& columns, SampleRows data) {
  std::vector<std::uint32_t> cells;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].is_text()) continue;
    cells.insert(cells.end(), table.cells_read[i].begin(), table.cells_read[i].end());
  }
  if (cells.empty()) return Decimal::unknown;
  if (const std::int64_t lead = lead_of_commas(table, cells, data); lead != 0) {
    return lead > 0 ? Decimal::comma : Decimal::point;
  }
  cells.resize(table.cells);
  std::iota(cells.begin(), cells.end(), 0U);
  const bool others_have_commas = lead_of_commas(table, cells, data) > 0;
  if (table.syntax.delimiter == ';') return others_have_commas ? Decimal::comma : Decimal::unknown;
  return others_have_commas ? Decimal::unknown : Decimal::assumed_point;
}

}  // namespace yoke::detail::csv
