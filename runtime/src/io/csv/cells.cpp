#include "io/csv/cells.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/utf8.hpp"

namespace yoke::detail::csv {
namespace {

constexpr std::string_view no_break_space = "\xc2\xa0";

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (is_space(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_space(text.front()) ? 1 : no_break_space.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_space(text.back()) ? 1 : no_break_space.size());
  }
  return text;
}

std::string_view cell_text(std::string_view cell, Syntax syntax, std::string& spare) {
  const std::size_t open = cell.find_first_not_of(' ');
  if (!syntax.quotes || open == std::string_view::npos || cell[open] != '"') {
    return syntax.trim ? trimmed(cell) : cell;
  }
  const std::size_t close = cell.rfind('"');
  if (close == open) return cell;
  const std::string_view inner = cell.substr(open + 1, close - open - 1);
  if (inner.find('"') == std::string_view::npos &&
      inner.find(syntax.escape) == std::string_view::npos)
    return inner;
  spare.clear();
  for (std::size_t i = 0; i < inner.size(); ++i) {
    spare += inner[i];
    if (inner[i] == '"' || (inner[i] == syntax.escape && inner.substr(i + 1).starts_with(inner[i])))
      ++i;
  }
  return spare;
}

bool has_no_text(std::string_view row, Syntax syntax) {
  if (row == dos_end_of_file) return true;
  for (std::size_t begin = 0; begin <= row.size();) {
    const std::size_t end = std::min(row.find(syntax.delimiter, begin), row.size());
    const std::string_view cell = trimmed(row.substr(begin, end - begin));
    if (!cell.empty() && (cell != "\"\"" || !syntax.quotes)) return false;
    begin = end + 1;
  }
  return true;
}

bool is_blank(std::string_view row, Syntax syntax) {
  return has_no_text(row, syntax) && row.find('"') == std::string_view::npos;
}

std::string shown(std::string_view text) {
  constexpr std::size_t most_bytes = 60;
  std::string result = "'";
  while (!text.empty() && result.size() <= most_bytes) {
    const Character next = take_character(text);
    const char first = next.bytes.front();
    if (first == '\t' || is_newline(first)) {
      result += first == '\t' ? "\\t" : first == '\n' ? "\\n" : "\\r";
    } else {
      result += next.code && !next.is_control() ? std::string(next.bytes) : escaped_bytes(next);
    }
  }
  return result + (text.empty() ? "'" : "...'");
}

std::string option(std::string_view member) {
  std::string flag(member);
  std::ranges::replace(flag, '_', '-');
  return fmt::format("the CSV option {} (--{})", member, flag);
}

std::string not_utf8(std::string_view text) {
  return fmt::format(
      "{} is not UTF-8; set {} to the file's encoding, such as windows-1252, or to bytes",
      shown(text), option("encoding"));
}

}  // namespace yoke::detail::csv
