#pragma once

#include <functional>
#include <string>
#include <vector>

#include <yoke/detail/data/host_batch.hpp>

#include "io/parquet/library.hpp"

namespace yoke::detail::parquet {

/// Gives batches that are spelled out, each valid until the next call, and then null. Text must be
/// UTF-8.
using NextBatch = std::function<const HostBatch*()>;

/// Writes all the batches as one file, with a name for each column. Throws what `next` or `write`
/// throws, or Error.
void write_file(const Schema& schema, const std::vector<std::string>& names, const NextBatch& next,
                const WriteBytes& write);

}  // namespace yoke::detail::parquet
