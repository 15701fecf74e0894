#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <yoke/detail/data/source_core.hpp>

#include "base/thread_team.hpp"

namespace yoke::detail {

/// The size of all the items, with `extra_row_bytes` for each, going by the first megabyte.
double estimate_bytes(const SourceCore& source, std::uint64_t extra_row_bytes);

/// All the items in order, spelled out, in batches of a few megabytes. Gives up on a bad row, and
/// once they come to more than `most_bytes` with `extra_row_bytes` for each.
std::optional<std::vector<HostBatch>> read_in_parallel(const SourceCore& source,
                                                       std::uint64_t extra_row_bytes,
                                                       std::uint64_t most_bytes, ThreadTeam& team);

}  // namespace yoke::detail
