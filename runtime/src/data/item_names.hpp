#pragma once

// Items as messages name them. `files` are their source's, and `line` is what line_of() gives.

#include <cstdint>
#include <string>
#include <vector>

#include <yoke/detail/data/source_core.hpp>

namespace yoke::detail {

/// Stands for the line of a position in a file that has rows and no lines.
inline constexpr std::uint64_t offset_is_row = ~std::uint64_t{0};

/// From 1, or 0 where there are no lines.
std::uint64_t line_of(Position position, const SourceCore& source);

/// "item 7" or "the item at byte 80 of 'a.bin'", with its line if it has one.
std::string name_item(Position position, const std::vector<std::string>& files, std::uint64_t line);

/// "'a.csv' line 3: " and the cause.
std::string describe_bad_row(const BadRow& row, const std::vector<std::string>& files,
                             std::uint64_t line);

}  // namespace yoke::detail
