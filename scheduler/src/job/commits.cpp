#include <utility>

#include <yoke/scheduler/job/commits.hpp>

namespace yoke::detail {

void StageCommits::settle(const std::vector<ItemRange>& ranges, FailedCount failed) {
  for (const ItemRange range : ranges) settled_.add(range);
  settled_failed_ += failed;
  failed_ += failed;
}

void StageCommits::add(Commit commit) {
  if (commit.place.sites.empty() && !commit.place.is_on_device)
    return settle(commit.ranges, commit.failed);
  failed_ += commit.failed;
  losable_.push_back(std::move(commit));
}

RangeSet StageCommits::done() const {
  RangeSet all = settled_;
  for (const Commit& commit : losable_) {
    for (const ItemRange range : commit.ranges) all.add(range);
  }
  return all;
}

bool StageCommits::has_output_on_devices() const {
  return std::ranges::any_of(losable_, [](const Commit& it) { return it.place.is_on_device; });
}

bool StageCommits::has_output_at(SiteId site) const {
  return std::ranges::any_of(losable_, [&](const Commit& it) { return it.place.includes(site); });
}

void StageCommits::settle_collected() {
  for (const Commit& commit : drop([](const Commit& it) { return it.place.is_on_device; }))
    settle(commit.ranges, commit.failed);
}

std::vector<Commit> StageCommits::drop(const std::function<bool(const Commit&)>& is_lost) {
  std::vector<Commit> lost;
  failed_ = settled_failed_;
  for (Commit& commit : std::exchange(losable_, {}))
    is_lost(commit) ? lost.push_back(std::move(commit)) : add(std::move(commit));
  return lost;
}

}  // namespace yoke::detail
