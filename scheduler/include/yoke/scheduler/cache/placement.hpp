#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include <yoke/scheduler/stage/range_set.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// The blocks of a cached dataset that belong to one device. A device finds a block in its cache
/// only if a task covers all of it, so these are cut only where the balance needs it.
class Home {
 public:
  std::uint64_t items() const { return items_; }
  bool empty() const { return items_ == 0; }

  void add(std::span<const ItemRange> blocks);
  /// Puts the blocks in input order, in which neighbours can share a task.
  void sort();
  /// Spreads the blocks that lie in `arrivals` evenly among the others, whose work then hides their
  /// loading.
  void spread(const RangeSet& arrivals);
  /// Its blocks' parts that lie in `range`.
  std::vector<ItemRange> blocks_in(ItemRange range) const;

  /// Whole blocks of up to `most_items` in all, but at least one.
  std::vector<ItemRange> take_front(std::uint64_t most_items);
  /// Exactly `items`, or all there are. The last block taken may be part of one.
  std::vector<ItemRange> take_back(std::uint64_t items);

 private:
  std::deque<ItemRange> blocks_;
  std::uint64_t items_ = 0;
};

/// By DeviceId. Every item is in one home, or there are no homes at all.
using Placement = std::vector<Home>;

struct BlockMove {
  DeviceId from{};
  DeviceId to{};
  ItemRange range;
};

/// Moves blocks until each home has `shares[device]` items; the shares add up to what the homes
/// hold. Devices with equal `nodes[device]` trade among themselves first.
std::vector<BlockMove> move_blocks(Placement& placement, std::span<const std::uint64_t> shares,
                                   std::span<const std::uint32_t> nodes);

}  // namespace yoke::detail
