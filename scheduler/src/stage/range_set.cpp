#include <algorithm>
#include <iterator>

#include <yoke/scheduler/stage/range_set.hpp>

namespace yoke::detail {

void RangeSet::add(ItemRange range) {
  if (range.empty()) return;
  auto next = ends_.upper_bound(range.begin);
  if (next != ends_.begin() && std::prev(next)->second >= range.begin) --next;
  for (; next != ends_.end() && next->first <= range.end; next = ends_.erase(next)) {
    range = {std::min(range.begin, next->first), std::max(range.end, next->second)};
  }
  ends_.emplace_hint(next, range.begin, range.end);
}

void RangeSet::add_all_but(ItemRange kept, std::uint64_t items) {
  add({0, std::min(kept.begin, items)});
  add({std::min(kept.end, items), items});
}

std::uint64_t RangeSet::count() const {
  std::uint64_t items = 0;
  for (const auto& [begin, end] : ends_) items += end - begin;
  return items;
}

std::vector<ItemRange> RangeSet::ranges() const {
  std::vector<ItemRange> all;
  all.reserve(ends_.size());
  for (const auto& [begin, end] : ends_) all.push_back({begin, end});
  return all;
}

}  // namespace yoke::detail
