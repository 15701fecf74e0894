#pragma once

#include <string>
#include <string_view>

#include "io/csv/syntax.hpp"

namespace yoke::detail::csv {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Like Excel's `sep=;`, which names the delimiter in a file's first line.
constexpr bool starts_like_sep_line(std::string_view text) {
  return text.starts_with("sep=") || text.starts_with("SEP=");
}

/// Less the ASCII white space and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

/// What the bytes between two delimiters stand for. The result views `cell` or `spare`.
std::string_view cell_text(std::string_view cell, Syntax syntax, std::string& spare);

/// Whether a row, less its newline, holds only delimiters, padding and empty quotes.
bool has_no_text(std::string_view row, Syntax syntax);

/// Whether it has no quotes either. A row such as `"",""` is data: that is how CsvFormat writes
/// empty cells, where a spreadsheet writes its unused rows as `,`.
bool is_blank(std::string_view row, Syntax syntax);

/// A user's text for a message: in quotes, cut short, and with all but printable UTF-8 escaped.
std::string shown(std::string_view text);

/// Names a member of CsvOptions, and its flag, for a message.
std::string option(std::string_view member);

/// Why `text` is refused, and the way out.
std::string not_utf8(std::string_view text);

}  // namespace yoke::detail::csv
