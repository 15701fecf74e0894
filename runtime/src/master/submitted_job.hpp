#pragma once

#include <future>
#include <memory>
#include <optional>
#include <vector>

#include <yoke/scheduler/share/claim.hpp>

#include "master/cached_source.hpp"
#include "master/checkpoint/journal.hpp"
#include "master/results/result.hpp"

namespace yoke::detail {

inline std::string failure_text(const std::string& job, const std::string& cause) {
  return "job " + job + " failed: " + cause;
}

struct JobResult {
  /// Its message is only the cause.
  std::optional<Failure> failure{};
  SourcePtr rows{};
  /// Unless the job made cells. From one that leaves runs for a later job, there is only
  /// this.
  std::shared_ptr<Result> stored{};
  /// With a failure, empty unless that is that too many items were set aside.
  Tallies tallies{};
  /// The input, if any item was set aside.
  SourcePtr input{};
};

/// A job on its way to the master: from the driver, or to make a lost result again.
struct SubmittedJob : JobDefinition {
  std::vector<std::shared_ptr<Result>> reads;
  /// These three if it is from the driver.
  std::optional<ClaimId> id;
  Claim claim;
  SourcePtr input;
  std::promise<JobResult> result;
  /// Null unless devices are to keep the input.
  std::shared_ptr<CachedDataset> cached;
  /// Null unless ranks are to keep the table of its join.
  Lease join_table;
  /// If checkpoints hold it.
  std::optional<JournalEntry> entry;
  /// If it is not from the driver.
  std::shared_ptr<Result> rebuilds;
};

/// From a job's handle to the master.
struct JobCommand {
  enum class Kind : std::uint8_t { cancel, suspend, resume, predict };

  ClaimId job{};
  Kind kind{};
  /// 0 if the job has ended. Otherwise the seconds that are predicted, or 1 once it is carried out.
  std::shared_ptr<std::promise<double>> answer = std::make_shared<std::promise<double>>();
};

}  // namespace yoke::detail
