#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <ranges>

#include "base/ids.hpp"
#include "store/device_block.hpp"

namespace yoke::detail {

/// The part of a DeviceStore that came from the results on other devices. Those still have it, so
/// any of it can be dropped.
class Replicas {
 public:
  std::uint64_t bytes() const {
    std::uint64_t total = 0;
    for (const auto& [dataset, block] : blocks_) total += block->shape().bytes();
    return total;
  }

  void add(DatasetId dataset, std::shared_ptr<const BlockMemory> block) {
    blocks_.emplace(dataset, std::move(block));
  }
  /// Pairs of `dataset` and a block.
  auto of(DatasetId dataset) const {
    const auto [first, last] = blocks_.equal_range(dataset);
    return std::ranges::subrange(first, last);
  }

  void drop(DatasetId dataset) { blocks_.erase(dataset); }
  /// Drops the oldest that nobody holds. False if there is none.
  bool drop_one() {
    const auto idle =
        std::ranges::find_if(blocks_, [](const auto& it) { return it.second.use_count() == 1; });
    if (idle == blocks_.end()) return false;
    blocks_.erase(idle);
    return true;
  }

 private:
  std::multimap<DatasetId, std::shared_ptr<const BlockMemory>> blocks_;
};

}  // namespace yoke::detail
