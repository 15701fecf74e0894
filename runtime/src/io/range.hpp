#pragma once

#include <yoke/detail/data/source_core.hpp>

namespace yoke::detail {

/// Whether yoke::range() made `source`, whose batches then take no memory.
bool is_range(const SourceCore& source);

}  // namespace yoke::detail
