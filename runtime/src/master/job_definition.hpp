#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <yoke/scheduler/model/cost_hints.hpp>

#include "data/shard_layout.hpp"
#include "job/process_jobs.hpp"
#include "job/stage.hpp"
#include "job/tallies.hpp"
#include "steps/tiles/pass.hpp"

namespace yoke::detail {

/// The SourceSpec::kind of an earlier job's result. Its state is an index into the results that the
/// job reads, since only the master knows where they will lie when it starts.
inline constexpr std::string_view result_kind = "result";

/// All that it takes to run a job, less the results of others that it reads.
struct JobDefinition {
  JobPlan plan;
  /// One for each stage. The first reads `source`, and each later one the partitions of the runs
  /// that the one before it made. The right side of a join there is the last result that the job
  /// reads.
  std::vector<Step> steps;
  SourceSpec source;
  SideBatches sides = std::make_shared<std::vector<HostBatch>>();
  std::uint32_t result_columns = 1;
  std::uint64_t most_result_rows = std::numeric_limits<std::uint64_t>::max();
  /// Whether it is a sort whose order the last bits of its input can change.
  bool sorts_by_floats = false;
  /// Unset for what the config says.
  std::optional<std::uint64_t> max_failed_items;
  /// As debug.job counts; 0 for a job with no map.
  std::uint64_t map_number = 0;

  SourceShape input_shape;
  /// Null unless the input is in shards.
  std::shared_ptr<const ShardLayout> shards;
  /// May be null.
  std::shared_ptr<const CostHints> hints;
  /// Of a pass over tiles; and whether each device is to do an equal share of it.
  std::shared_ptr<const TilePass> tiles;
  bool times_devices = false;
  /// For a command's job, which has no other result. The master's loop calls it for each commit.
  std::function<void(const std::vector<CommandOutput>&, const Tallies&)> take_outputs;
  /// The other sources that it reads, and the leases of those that rank 0 serves.
  std::vector<std::shared_ptr<const void>> keep_alive;

  /// Its calls have side effects, so those on the other ranks must go on when one rank is lost.
  bool outlasts_losses() const { return plan.key == command_job_key; }

  template <class Kind>
  bool starts_with() const {
    return std::holds_alternative<Kind>(steps.front());
  }
};

}  // namespace yoke::detail
