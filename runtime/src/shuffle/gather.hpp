#pragma once

#include <span>

#include "shuffle/row_sorter.hpp"

namespace yoke::detail {

/// Fills the empty column `to` with `rows` of `from`, which has a column for each slice.
void gather(std::span<const Column* const> from, std::span<const RowRef> rows, Column& to);

/// `rows` of `slices`, from their column `first_column` on.
HostBatch gather(std::span<const Slice> slices, std::span<const RowRef> rows,
                 std::size_t first_column);

/// A run of the first `most_rows` of `items` in the order of `keys`.
HostBatch sort_into_run(const Column& keys, const HostBatch& items, RowSorter& sorter,
                        std::uint64_t most_rows);

}  // namespace yoke::detail
