#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace yoke::tools {

/// As "1.5GiB", or "unlimited" for the largest number.
std::string size_text(std::uint64_t bytes);

using Row = std::vector<std::string>;

/// A line for each row, in aligned columns. An empty cell is a dash, and control characters are
/// escaped, so that a user's text can neither break a line nor drive the terminal.
std::string format_table(std::vector<Row> rows);

}  // namespace yoke::tools
