#pragma once

// What a file's first rows show of how it was written.

#include <span>
#include <vector>

#include "io/csv/sample.hpp"
#include "io/csv/table.hpp"

namespace yoke::detail::csv {

using SampleRows = std::span<const SampleRow>;

/// The header's, unless the rows, with their `usual` count, differ only by delimiters at their
/// ends.
std::size_t cells_in_rows(const SampleRow& header, SampleRows data, std::size_t usual);

/// Whether all unquoted text, in the header too, is set off from the delimiter before it.
bool is_padded(SampleRows rows);

/// By a vote of the cells that are read as numbers. The others can only raise or lay a doubt.
Decimal find_decimal(const Table& table, const std::vector<TableField>& columns, SampleRows data);

}  // namespace yoke::detail::csv
