#pragma once

#include <span>
#include <vector>

#include <yoke/api/table_columns.hpp>

#include "io/parquet/arrow_cells.hpp"

namespace yoke::detail {

/// Adds `rows` of a record batch to `out`, and rejects those with a cell that its field cannot
/// hold. `cells` has a column for each name of each field. `first` is the position of the batch's
/// first row, and each later row is one further in index and offset.
void append_arrow_rows(const std::vector<TableField>& fields, std::span<const ArrowCells> cells,
                       ItemRange rows, Position first, BatchWriter out);

}  // namespace yoke::detail
