#pragma once

#include <yoke/detail/data/host_batch.hpp>

#include "base/digest.hpp"

namespace yoke::detail {

/// Adds the items of `batch`, whether their columns are even or ragged.
void add_items(Digester& digester, const HostBatch& batch);

}  // namespace yoke::detail
