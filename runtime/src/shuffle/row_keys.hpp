#pragma once

#include <span>

#include <yoke/detail/data/host_batch.hpp>

namespace yoke::detail {

/// Keys for a run in which only equality matters, made from the first columns of `rows`, whose
/// types are `key`. Each starts with 32 bits of its hash, which spreads them evenly and settles
/// nearly every comparison.
Column hashed_keys(const HostBatch& rows, std::span<const ColumnType> key);

}  // namespace yoke::detail
