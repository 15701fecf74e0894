#pragma once

#include <cstddef>

#include <yoke/detail/data/field_types.hpp>

namespace yoke::detail {

/// More than any number takes.
inline constexpr std::size_t most_number_chars = 40;

/// Prints a number of a column, and returns the end. A float gets the fewest digits that read back
/// as the same value, and no exponent at everyday sizes.
char* print_number(char* to, const std::byte* from, ElementKind kind, std::size_t bytes);

}  // namespace yoke::detail
