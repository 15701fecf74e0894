#pragma once

// What real and simulated devices alike do with cached blocks.

#include <cstdint>
#include <iterator>

#include <yoke/scheduler/model/batch_sizer.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// Until then a block may be another job's, in a driver that runs several in turn, or its work may
/// come back from the device that it moved to.
inline constexpr std::uint64_t passes_until_block_unused = 8;

/// The start of `unstarted`: a block if one starts there, and otherwise up to `items`, less what
/// would run into the next block. `next` up to `end` are the blocks from its start on, in order.
template <std::forward_iterator Blocks>
ItemRange batch_around_blocks(ItemRange unstarted, std::uint64_t items, const BatchSizer& sizer,
                              Blocks next, Blocks end,
                              std::invocable<std::iter_reference_t<Blocks>> auto range_of) {
  const ItemRange batch{unstarted.begin, unstarted.begin + items};
  for (; next != end && range_of(*next).begin < batch.end; ++next) {
    const ItemRange block = range_of(*next);
    if (block.end > unstarted.end || !sizer.allows(block.size())) continue;
    return block.begin == unstarted.begin ? block : ItemRange{unstarted.begin, block.begin};
  }
  return batch;
}

}  // namespace yoke::detail
