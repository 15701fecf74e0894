#pragma once

// The output that a job has committed. It outlasts an attempt, and checkpoints save it.

#include <memory>
#include <vector>

#include <yoke/scheduler/job/commits.hpp>

#include "master/leases.hpp"
#include "net/stored_sources.hpp"

namespace yoke::detail {

struct SavedCommit;

struct PlacedRun {
  RunPlace place;
  RunSummary summary;
};

FailedCount count_failed(const Tallies& tallies);

/// The output of a commit that lies on ranks, and is lost with any of those.
struct StoredSegment {
  SegmentId id{};
  std::vector<ItemRange> ranges{};
  PartPlace rows_place{};
  std::uint64_t rows = 0;
  std::vector<PlacedRun> runs{};
  Tallies tallies{};

  ResidentCount resident{};
  /// Only the checkpoint's writer may touch this.
  mutable std::shared_ptr<const SavedCommit> saved{};
};

struct StageProgress {
  /// In a stage over partitions, its items lie between these. Empty until the stage starts.
  std::vector<Cut> cuts{};
  /// Where the segments are. Null until the stage starts.
  Lease dataset{};
  std::vector<std::shared_ptr<const StoredSegment>> segments{};
  /// The items whose whole output is in `cells` and `tallies`.
  RangeSet settled{};
  Buffer cells{};
  Tallies tallies{};

  RangeSet done() const;
  Tallies all_tallies() const;
  StageProgress copy() const;
};

/// By stage.
using JobProgress = std::vector<StageProgress>;

}  // namespace yoke::detail
