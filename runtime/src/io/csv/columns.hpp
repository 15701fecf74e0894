#pragma once

// The second pass over a chunk: its cells go into a batch, a column at a time.

#include "io/csv/chunk.hpp"
#include "io/table_batches.hpp"

namespace yoke::detail::csv {

/// Adds the chunk's rows to `out`, less those with a bad cell, which the chunk then holds rejected.
void write_columns(Chunk& chunk, const Table& table, const Request& request, BatchWriter out);

}  // namespace yoke::detail::csv
