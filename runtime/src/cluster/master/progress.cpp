#include "cluster/master/progress.hpp"

#include <algorithm>

namespace yoke::detail {

bool Commit::lies_on(Rank rank) const {
  return (rows > 0 && rows_place.holder == rank) ||
         std::ranges::any_of(runs, [&](const PlacedRun& run) { return run.place.holder == rank; });
}

RangeSet StageProgress::done() const {
  RangeSet all = settled;
  for (const auto& commit : commits) {
    for (const ItemRange range : commit->ranges) all.add(range);
  }
  return all;
}

Tallies StageProgress::all_tallies() const {
  Tallies all = tallies;
  for (const auto& commit : commits) all.absorb(commit->tallies);
  return all;
}

Commit StageProgress::extract(const std::function<bool(const Commit&)>& test) {
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  Commit joint;
  std::erase_if(commits, [&](const auto& commit) {
    if (!test(*commit)) return false;
    append(joint.ranges, commit->ranges);
    append(joint.credits, commit->credits);
    append(joint.runs, commit->runs);
    joint.tallies.absorb(commit->tallies);
    return true;
  });
  return joint;
}

StageProgress StageProgress::lasting_copy() const {
  StageProgress copy{dataset, commits, settled, Buffer(), tallies};
  copy.cells.append(cells.data(), cells.size());
  std::erase_if(copy.commits, [](const auto& commit) { return commit->is_on_gpu; });
  return copy;
}

}  // namespace yoke::detail
