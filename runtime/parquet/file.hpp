#pragma once

#include "io/parquet/library.hpp"

namespace yoke::detail::parquet {

/// As Library::open().
std::unique_ptr<File> open_with_arrow(ReadBytes read, std::uint64_t bytes);

}  // namespace yoke::detail::parquet
