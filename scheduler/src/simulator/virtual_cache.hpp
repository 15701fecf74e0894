#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

#include <yoke/scheduler/cache/block_rules.hpp>

namespace yoke::detail {

/// Which blocks of one dataset a simulated device has, by the rules of the runtime's cache.
class VirtualCache {
 public:
  void begin_pass(std::uint64_t room_items) {
    room_items_ = room_items;
    ++pass_;
  }

  ItemRange next_batch(ItemRange unstarted, std::uint64_t items, const BatchSizer& sizer) const {
    return batch_around_blocks(unstarted, items, sizer, blocks_.lower_bound(unstarted.begin),
                               blocks_.end(), range_of);
  }

  /// Whether `range` was there. If not, it is kept if there is room.
  bool use(ItemRange range) {
    if (const auto found = blocks_.find(range.begin);
        found != blocks_.end() && range_of(*found) == range) {
      found->second.last_pass = pass_;
      return true;
    }
    if (!fits(range) && std::exchange(swept_in_pass_, pass_) != pass_) {
      for (auto next = blocks_.begin(); next != blocks_.end();) {
        const bool unused = next->second.last_pass + passes_until_block_unused < pass_;
        next = unused ? erase(next) : std::next(next);
      }
    }
    if (!fits(range)) return false;
    auto next = blocks_.lower_bound(range.begin);
    if (next != blocks_.begin() && std::prev(next)->second.end > range.begin) --next;
    while (next != blocks_.end() && next->first < range.end) next = erase(next);
    blocks_[range.begin] = {range.end, pass_};
    items_ += range.size();
    return false;
  }

 private:
  struct Block {
    std::uint64_t end = 0;
    std::uint64_t last_pass = 0;
  };
  using Blocks = std::map<std::uint64_t, Block>;

  static ItemRange range_of(const Blocks::value_type& block) {
    return {block.first, block.second.end};
  }
  bool fits(ItemRange range) const { return items_ + range.size() <= room_items_; }
  Blocks::iterator erase(Blocks::iterator block) {
    items_ -= range_of(*block).size();
    return blocks_.erase(block);
  }

  Blocks blocks_;
  std::uint64_t items_ = 0;
  std::uint64_t room_items_ = 0;
  std::uint64_t pass_ = 0;
  std::uint64_t swept_in_pass_ = 0;
};

}  // namespace yoke::detail
