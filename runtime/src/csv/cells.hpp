#pragma once

#include <string>
#include <string_view>

#include "csv/syntax.hpp"

namespace yoke::detail::csv {

/// Less the ASCII white space and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

/// What the bytes between two delimiters stand for. The result views `cell` or `spare`.
std::string_view cell_text(std::string_view cell, Syntax syntax, std::string& spare);

/// Whether a whole row, less its newline, holds only delimiters, padding and empty quotes. A lone
/// `""` is no blank row: it is how a table of one column writes an empty cell.
bool is_blank(std::string_view row, Syntax syntax);

/// A user's text for a message: in quotes, cut short, and with all but printable UTF-8 escaped.
std::string shown(std::string_view text);

/// Names a member of CsvOptions, and its flag, for a message.
std::string option(std::string_view member);

}  // namespace yoke::detail::csv
