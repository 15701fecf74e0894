#include <algorithm>
#include <iterator>

#include <yoke/scheduler/stage/shard_cursors.hpp>

namespace yoke::detail {

ItemRange ShardCursors::next_for(SiteId host, const PendingItems& pending) const {
  const std::map<std::uint64_t, std::uint64_t>& runs = pending.runs_held_anywhere();
  if (const auto own = cursors_.find(host); own != cursors_.end()) {
    const auto after = runs.upper_bound(own->second);
    if (after != runs.begin() && std::prev(after)->second > own->second)
      return {std::prev(after)->first, std::prev(after)->second};
  }
  const auto [begin, end] =
      *std::ranges::max_element(runs, {}, [](const auto& run) { return run.second - run.first; });
  const ItemRange longest{begin, end};
  const bool has_owner = std::ranges::any_of(cursors_, [&](const auto& cursor) {
    return cursor.second >= longest.begin && cursor.second < longest.end;
  });
  return {has_owner ? middle_of(longest) : longest.begin, longest.end};
}

/// The start of a shard, if one starts inside `run`.
std::uint64_t ShardCursors::middle_of(ItemRange run) const {
  const std::uint64_t middle = run.begin + run.size() / 2;
  const auto next = std::ranges::lower_bound(ends_, middle);
  if (next != ends_.end() && *next > run.begin && *next < run.end) return *next;
  return next != ends_.begin() && *std::prev(next) > run.begin ? *std::prev(next) : middle;
}

}  // namespace yoke::detail
