#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace yoke::detail {

/// Where a source's shards lie. A job that may be run again keeps this, and not the source.
struct ShardLayout {
  /// Shard `i` ends at the position `ends[i]`.
  std::vector<std::uint64_t> ends;
  /// By shard, the least Position::index in it. Empty where an index is a position.
  std::vector<std::uint64_t> first_indexes{};

  /// A position before which all items with a lower Position::index lie.
  std::uint64_t positions_before(std::uint64_t index) const {
    if (first_indexes.empty()) return index;
    const auto after = std::ranges::upper_bound(first_indexes, index);
    return ends[static_cast<std::size_t>(after - first_indexes.begin()) - 1];
  }
};

}  // namespace yoke::detail
