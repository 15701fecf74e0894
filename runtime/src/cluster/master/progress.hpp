#pragma once

// What a job has committed. It outlasts a stage that is broken off, and checkpoints save it.

#include <functional>
#include <memory>
#include <vector>

#include <yoke/scheduler/stage/range_set.hpp>

#include "cluster/master/leases.hpp"
#include "cluster/store/stored_sources.hpp"

namespace yoke::detail {

struct SavedCommit;

struct PlacedRun {
  RunPlace place;
  RunSummary summary;
};

/// Items whose output lies on ranks, and is lost with any of those.
struct Commit {
  struct Credit {
    DeviceId device{};
    std::uint64_t items = 0;
  };

  std::vector<ItemRange> ranges{};
  /// For the report.
  std::vector<Credit> credits{};
  PartPlace rows_place{};
  std::uint64_t rows = 0;
  std::vector<PlacedRun> runs{};
  Tallies tallies{};
  /// Some output is on a GPU, and lasts only as long as this try at the job.
  bool is_on_gpu = false;
  /// Only the checkpoint's writer may touch this.
  mutable std::shared_ptr<const SavedCommit> saved{};

  bool lies_on(Rank rank) const;
};

struct StageProgress {
  /// Where the commits' output is. Null until the stage starts.
  Lease dataset{};
  std::vector<std::shared_ptr<const Commit>> commits{};
  /// The items whose whole output is in the next two.
  RangeSet settled{};
  Buffer cells{};
  Tallies tallies{};

  RangeSet done() const;
  Tallies all_tallies() const;
  /// Takes out the commits that `test` picks, as one whose runs and credits are theirs.
  Commit extract(const std::function<bool(const Commit&)>& test);
  /// Less the commits on GPUs.
  StageProgress lasting_copy() const;
};

struct JobProgress {
  StageProgress first{};
  /// The items of the second stage lie between these. Empty until it starts.
  std::vector<Cut> cuts{};
  StageProgress second{};
};

}  // namespace yoke::detail
