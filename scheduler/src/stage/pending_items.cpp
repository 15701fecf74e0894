#include <algorithm>
#include <iterator>
#include <utility>

#include <yoke/scheduler/stage/pending_items.hpp>

#include "invariant.hpp"

namespace yoke::detail {

PendingItems::PendingItems(std::uint64_t items, std::vector<Holding> holdings,
                           std::shared_ptr<const CostHints> hints)
    : holdings_(std::move(holdings)), hints_(std::move(hints)), held_anywhere_(holdings_.empty()) {
  if (held_anywhere_) holdings_.push_back({items, SiteId{}});
  invariant(holdings_.back().end == items, "every item is held somewhere");
  for (const Holding& holding : holdings_) {
    const std::size_t site = index_of(holding.memory.value_or(holding.site));
    sites_.resize(std::max(sites_.size(), site + 1));
    sites_[site].host = holding.site;
  }
  add({0, items});
}

void PendingItems::add(ItemRange range) {
  change(range, true);
  count_ += range.size();
  ++additions_;
}

void PendingItems::remove(ItemRange range) {
  change(range, false);
  count_ -= range.size();
}

ItemRange PendingItems::first_in(ItemRange range) const {
  ItemRange first;
  for (const Site& site : sites_) {
    auto run = site.runs.upper_bound(range.begin);
    if (run != site.runs.begin() && std::prev(run)->second > range.begin) --run;
    if (run == site.runs.end() || run->first >= range.end) continue;
    first = {std::max(run->first, range.begin), run->second};
    range.end = first.begin;
    if (range.empty()) break;
  }
  return first;
}

bool PendingItems::must_ship_to(SiteId site) const {
  return !held_anywhere_ && (index_of(site) >= sites_.size() || sites_[index_of(site)].count == 0);
}

bool PendingItems::lies_away_from(SiteId host, std::uint64_t position) const {
  return !held_anywhere_ &&
         std::ranges::upper_bound(holdings_, position, {}, &Holding::end)->site != host;
}

ItemRange PendingItems::next_for(SiteId site, SiteId host) const {
  invariant(count_ > 0, "a task has items");
  const auto appeal = [&](const Site& it) {
    return std::pair(it.count > 0 && it.host == host, it.count);
  };
  const Site& from = held_anywhere_ || must_ship_to(site)
                         ? *std::ranges::max_element(sites_, {}, appeal)
                         : sites_[index_of(site)];
  return {from.runs.begin()->first, from.runs.begin()->second};
}

void PendingItems::change(ItemRange range, bool adds) {
  invariant(range.end <= holdings_.back().end, "a range lies within the stage");
  auto holding = std::ranges::upper_bound(holdings_, range.begin, {}, &Holding::end);
  for (; !range.empty(); ++holding) {
    const ItemRange part{range.begin, std::min(range.end, holding->end)};
    range.begin = part.end;
    if (part.empty()) continue;
    Site& site = sites_[index_of(holding->memory.value_or(holding->site))];
    adds ? site.add(part) : site.remove(part);
    if (!hints_) {
      site.work = static_cast<double>(site.count);
    } else {
      site.work = site.count == 0 ? 0 : site.work + (adds ? 1 : -1) * hints_->work_in(part);
    }
  }
}

void PendingItems::Site::add(ItemRange range) {
  count += range.size();
  auto next = runs.lower_bound(range.begin);
  invariant(next == runs.end() || next->first >= range.end, "an item is pending once");
  if (next != runs.end() && next->first == range.end) {
    range.end = next->second;
    next = runs.erase(next);
  }
  if (next != runs.begin()) {
    const auto before = std::prev(next);
    invariant(before->second <= range.begin, "an item is pending once");
    if (before->second == range.begin) {
      before->second = range.end;
      return;
    }
  }
  runs.emplace_hint(next, range.begin, range.end);
}

void PendingItems::Site::remove(ItemRange range) {
  const auto after = runs.upper_bound(range.begin);
  invariant(after != runs.begin() && std::prev(after)->second >= range.end,
            "only pending items are taken");
  const auto run = std::prev(after);
  if (range.end < run->second) runs.emplace(range.end, run->second);
  if (run->first < range.begin) {
    run->second = range.begin;
  } else {
    runs.erase(run);
  }
  count -= range.size();
}

}  // namespace yoke::detail
