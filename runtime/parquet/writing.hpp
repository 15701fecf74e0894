#pragma once

#include "io/parquet/library.hpp"

namespace yoke::detail::parquet {

/// As Library::write().
void write_with_arrow(ArrowArrayStream& rows, const WriteBytes& write);

}  // namespace yoke::detail::parquet
