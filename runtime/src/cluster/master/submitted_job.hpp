#pragma once

#include <future>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/model/cost_hints.hpp>

#include "cluster/master/cached_source.hpp"
#include "job/stage.hpp"
#include "job/tallies.hpp"

namespace yoke::detail {

struct JobResult {
  std::optional<Failure> failure{};
  SourcePtr rows{};
  /// In their place, from a job that leaves runs and has no second step.
  RunLayout runs{};
  Lease runs_lease{};
  /// With a failure, empty unless that is that too many items were set aside.
  Tallies tallies{};
  /// The input, if any item was set aside.
  SourcePtr input{};
};

/// A job on its way from the driver to the master.
struct SubmittedJob {
  std::string name;
  /// Of its first stage. The master numbers it and gives it an output.
  StagePlan plan;
  SideBatches sides = std::make_shared<std::vector<HostBatch>>();
  /// What is done to each partition, if the first stage makes runs.
  std::optional<Step> second_step;
  std::uint32_t result_columns = 1;
  std::uint64_t most_result_rows = std::numeric_limits<std::uint64_t>::max();
  /// Unset for what the config says.
  std::optional<std::uint64_t> max_failed_items;

  SourcePtr input;
  /// May be null.
  std::shared_ptr<const CostHints> hints;
  /// Null unless devices are to keep the input.
  std::shared_ptr<CachedDataset> cached;
  /// What else it reads, and the leases of the sources that rank 0 serves.
  std::vector<std::shared_ptr<const void>> keep_alive;
  std::promise<JobResult> result;
};

}  // namespace yoke::detail
