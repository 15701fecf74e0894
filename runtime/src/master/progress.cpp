#include "master/progress.hpp"

namespace yoke::detail {

FailedCount count_failed(const Tallies& tallies) {
  FailedCount failed;
  for (const SetAside& item : tallies.set_aside) failed += {1, item.position()};
  return failed;
}

RangeSet StageProgress::done() const {
  RangeSet all = settled;
  for (const auto& segment : segments) {
    for (const ItemRange range : segment->ranges) all.add(range);
  }
  return all;
}

Tallies StageProgress::all_tallies() const {
  Tallies all = tallies;
  for (const auto& segment : segments) all.absorb(segment->tallies);
  return all;
}

StageProgress StageProgress::copy() const {
  StageProgress same{cuts, dataset, segments, settled, Buffer(), tallies};
  same.cells.append(cells.data(), cells.size());

  return same;
}

}  // namespace yoke::detail
