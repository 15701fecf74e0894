#pragma once

// From Arrow's many types to the few that File::read() gives.

#include <memory>

#include <arrow/type_fwd.h>

#include "io/parquet/library.hpp"

namespace yoke::detail::parquet {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using TypePtr = std::shared_ptr<arrow::DataType>;

ColumnFacts facts_of(std::string name, const TypePtr& type);

/// The type of the result depends only on that of `cells`, whose facts must suit `as`.
ArrayPtr convert(ArrayPtr cells, Pick::As as);

/// For a pick that has no column.
ArrayPtr repeat_constant(const Pick& pick, std::int64_t rows);

}  // namespace yoke::detail::parquet
