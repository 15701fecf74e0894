#include <algorithm>

#include <yoke/scheduler/cache/placement.hpp>

namespace yoke::detail {

void Home::add(std::span<const ItemRange> blocks) {
  for (const ItemRange block : blocks) {
    blocks_.push_back(block);
    items_ += block.size();
  }
}

void Home::sort() { std::ranges::sort(blocks_, {}, &ItemRange::begin); }

void Home::spread(const RangeSet& arrivals) {
  const std::vector<ItemRange> ranges = arrivals.ranges();
  // Small blocks that are loaded together become one, and save a launch in every later pass.
  std::uint64_t most_items = 0;
  for (const ItemRange block : blocks_) most_items = std::max(most_items, block.size());
  std::deque<ItemRange> arriving;
  std::deque<ItemRange> staying;
  for (const ItemRange block : blocks_) {
    const auto range = std::ranges::upper_bound(ranges, block.begin, {}, &ItemRange::end);
    if (range == ranges.end() || range->begin > block.begin) {
      staying.push_back(block);
    } else if (!arriving.empty() && arriving.back().end == block.begin &&
               block.end - arriving.back().begin <= most_items) {
      arriving.back().end = block.end;
    } else {
      arriving.push_back(block);
    }
  }
  blocks_.clear();
  for (std::size_t stayed = 0, arrived = 0; blocks_.size() < staying.size() + arriving.size();) {
    const bool is_due = (arrived + 1) * staying.size() <= stayed * (arriving.size() + 1);
    blocks_.push_back(is_due && arrived < arriving.size() ? arriving[arrived++]
                                                          : staying[stayed++]);
  }
}

std::vector<ItemRange> Home::blocks_in(ItemRange range) const {
  std::vector<ItemRange> parts;
  for (const ItemRange block : blocks_) {
    if (const ItemRange part = shared_items(block, range); !part.empty()) parts.push_back(part);
  }
  return parts;
}

std::vector<ItemRange> Home::take_front(std::uint64_t most_items) {
  std::vector<ItemRange> taken;
  std::uint64_t items = 0;
  for (; !blocks_.empty(); blocks_.pop_front()) {
    if (items > 0 && items + blocks_.front().size() > most_items) break;
    items += taken.emplace_back(blocks_.front()).size();
  }
  items_ -= items;
  return taken;
}

std::vector<ItemRange> Home::take_back(std::uint64_t items) {
  std::vector<ItemRange> taken;
  while (items > 0 && !blocks_.empty()) {
    ItemRange& last = blocks_.back();
    const ItemRange part{last.end - std::min(items, last.size()), last.end};
    last.end = part.begin;
    if (last.empty()) blocks_.pop_back();
    items -= part.size();
    items_ -= part.size();
    taken.push_back(part);
  }
  std::ranges::reverse(taken);
  return taken;
}

std::vector<BlockMove> move_blocks(Placement& placement, std::span<const std::uint64_t> shares,
                                   std::span<const std::uint32_t> nodes) {
  std::vector<BlockMove> moves;
  for (const bool across_nodes : {false, true}) {
    for (std::uint32_t to = 0; to < placement.size(); ++to) {
      for (std::uint32_t from = 0; from < placement.size(); ++from) {
        if (placement[to].items() >= shares[to]) break;
        if (placement[from].items() <= shares[from]) continue;
        if (!across_nodes && nodes[from] != nodes[to]) continue;
        const std::vector<ItemRange> blocks = placement[from].take_back(
            std::min(placement[from].items() - shares[from], shares[to] - placement[to].items()));
        placement[to].add(blocks);
        for (const ItemRange block : blocks) moves.push_back({DeviceId{from}, DeviceId{to}, block});
      }
    }
  }
  return moves;
}

}  // namespace yoke::detail
