#include "io/csv/empty_rows.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace yoke::detail::csv {
namespace {

/// The offset past the last byte that is part of a cell's text.
std::uint64_t end_of_text(const FileText& file, Syntax syntax) {
  const std::array padding{syntax.delimiter, ' ', '\t', '\r', '\n', '\x1a'};
  std::array<char, 4096> window;
  for (std::uint64_t end = file.size(); end > 0;) {
    const std::size_t bytes = std::min<std::uint64_t>(window.size(), end);
    end -= bytes;
    file.read(end, window.data(), bytes);
    const std::size_t last =
        std::string_view(window.data(), bytes).find_last_not_of({padding.data(), padding.size()});
    if (last != std::string_view::npos) return end + last + 1;
  }
  return 0;
}

bool needs_number(const TableField& field) {
  return !field.is_text() && field.kind != TableField::Kind::maybe_number;
}

}  // namespace

EmptyRows empty_rows_of(const FileText& file, Syntax syntax, std::uint64_t first_row_end,
                        std::span<const TableField> columns, std::optional<bool> keep) {
  if (keep) return {*keep ? EmptyRows::Use::kept : EmptyRows::Use::skipped};
  char line_end = 0;
  file.read(first_row_end - 1, &line_end, 1);
  // Spreadsheets end their lines with a CR on every system, and those who write nulls so do not.
  const bool is_gap = line_end == '\r' || std::ranges::any_of(columns, needs_number);
  return {EmptyRows::Use::skipped_with_notice, is_gap ? 0 : end_of_text(file, syntax)};
}

}  // namespace yoke::detail::csv
