#pragma once

#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "checkpoint/journal.hpp"
#include "cluster/master/cached_source.hpp"
#include "cluster/master/result.hpp"

namespace yoke::detail {

inline std::string failure_text(const std::string& job, const std::string& cause) {
  return "job " + job + " failed: " + cause;
}

struct JobResult {
  /// Its message is only the cause.
  std::optional<Failure> failure{};
  SourcePtr rows{};
  /// Unless the job made cells. From one that leaves runs and has no second step, there is only
  /// this.
  std::shared_ptr<Result> stored{};
  /// With a failure, empty unless that is that too many items were set aside.
  Tallies tallies{};
  /// The input, if any item was set aside.
  SourcePtr input{};
};

/// A job on its way to the master: from the driver, or to make a lost result again.
struct SubmittedJob : JobOrder {
  std::vector<std::shared_ptr<Result>> reads;
  /// If it is from the driver.
  SourcePtr input;
  std::promise<JobResult> result;
  /// Null unless devices are to keep the input.
  std::shared_ptr<CachedDataset> cached;
  /// If checkpoints hold it.
  std::optional<JournalEntry> entry;
  /// If it is not from the driver.
  std::shared_ptr<Result> rebuilds;
};

}  // namespace yoke::detail
