#pragma once

// Which cells CsvFormat quotes. The reader knows a file that yoke wrote by the same rule.

#include <string_view>

namespace yoke::detail::csv {

/// Those that the reader tries, with the likeliest first.
inline constexpr std::string_view usual_delimiters = ",;\t|";

/// Whether a reader could take the bare `text` for anything but one cell with just these bytes.
/// Beyond that, an empty cell is quoted in a header, and in a row that has no other kind.
bool needs_quotes(std::string_view text, char delimiter);

/// Such a cell is quoted where it starts a row of a file with no header.
inline bool starts_like_comment(std::string_view text) {
  return text.starts_with('#') || text.starts_with('%');
}

}  // namespace yoke::detail::csv
