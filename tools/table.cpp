#include "table.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/core.h>

namespace yoke::tools {
namespace {

constexpr std::size_t column_gap = 2;

std::string escaped(const std::string& text) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  std::string safe;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // U+0080 to U+009F are control characters too.
    if (byte(at) == 0xc2 && byte(at + 1) >= 0x80 && byte(at + 1) < 0xa0) {
      safe += fmt::format("\\xc2\\x{:02x}", byte(++at));
    } else if (byte(at) < 0x20 || byte(at) == 0x7f) {
      safe += fmt::format("\\x{:02x}", byte(at));
    } else {
      safe += text[at];
    }
  }
  return safe;
}

/// In code points of UTF-8.
std::size_t width_of(const std::string& text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0) != 0x80; }));
}

}  // namespace

std::string size_text(std::uint64_t bytes) {
  if (bytes == std::numeric_limits<std::uint64_t>::max()) return "unlimited";
  if (bytes < 1024) return fmt::format("{}B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f}{}", amount, units[unit]);
}

std::string format_table(std::vector<Row> rows) {
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = row[column].empty() ? "-" : escaped(row[column]);
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::string table;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      table += row[column];
      if (column + 1 == row.size()) break;
      table.append(widths[column] + column_gap - width_of(row[column]), ' ');
    }
    table += '\n';
  }
  return table;
}

}  // namespace yoke::tools
