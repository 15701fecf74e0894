#pragma once

// Whether a table's first row is a header, where no wanted name can show that.

#include <cstdint>
#include <string>
#include <vector>

#include "io/csv/header.hpp"

namespace yoke::detail::csv {

enum class FirstRow : std::uint8_t {
  /// It has text above numbers.
  header,
  /// It is all text that does not recur below it.
  likely_header,
  data,
  /// It has text, which recurs below it or stands beside numbers.
  unclear_text,
  /// It has only numbers, as the header of a table by years has.
  unclear_numbers,
};

/// `missing` are cells that count as empty.
FirstRow judge_first_row(const Header& found, const std::vector<std::string>& missing);

}  // namespace yoke::detail::csv
