#pragma once

// Which items of a job count, and where their output lies. The output itself is the runtime's.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include <yoke/scheduler/stage/range_set.hpp>

namespace yoke::detail {

/// Items that were set aside as bad.
struct FailedCount {
  std::uint64_t items = 0;
  std::uint64_t lowest_position = std::numeric_limits<std::uint64_t>::max();

  void operator+=(FailedCount more) {
    items += more.items;
    lowest_position = std::min(lowest_position, more.lowest_position);
  }
};

/// Where the output of a sealed segment lies. With no site and no device, the master has all of it.
struct OutputPlace {
  /// The output is lost with any of these.
  std::vector<SiteId> sites{};
  /// The device keeps some of it for the master to collect, and it lasts only as long as the
  /// attempt.
  bool is_on_device = false;

  bool includes(SiteId site) const { return std::ranges::count(sites, site) > 0; }
};

/// A committed segment whose output can still be lost.
struct Commit {
  SegmentId segment{};
  DeviceId device{};
  std::vector<ItemRange> ranges{};
  OutputPlace place{};
  FailedCount failed{};
};

/// What one stage has committed, over all attempts.
class StageCommits {
 public:
  /// For items whose output the master has, as after a checkpoint.
  void settle(const std::vector<ItemRange>& ranges, FailedCount failed);
  void add(Commit commit);

  RangeSet done() const;
  FailedCount failed() const { return failed_; }
  bool has_output_on_devices() const;
  bool has_output_at(SiteId site) const;

  /// The master now has the output that was on devices.
  void settle_collected();
  /// Removes the commits that `is_lost` picks, and returns them.
  std::vector<Commit> drop(const std::function<bool(const Commit&)>& is_lost);

 private:
  std::vector<Commit> losable_;
  RangeSet settled_;
  FailedCount settled_failed_;
  FailedCount failed_;
};

}  // namespace yoke::detail
