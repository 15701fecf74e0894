#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <yoke/detail/data/field_types.hpp>

namespace yoke::detail {

/// All that precedes the numbers in a .npy file of format 1.0. With no `columns` it has one
/// dimension.
std::string npy_preamble(ColumnType type, std::uint64_t rows, std::optional<std::uint64_t> columns);

}  // namespace yoke::detail
