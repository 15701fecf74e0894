#pragma once

#include <string>
#include <vector>

#include "master/device_pool.hpp"
#include "master/progress.hpp"
#include "shuffle/range_planner.hpp"

namespace yoke::detail {

/// Those of one segment.
std::vector<PlacedRun> place_runs(Rank holder, SegmentId segment,
                                  const std::vector<RunSummary>& runs, std::optional<SiteId> gpu);

/// The master's part in one shuffle. It sees samples, and no data.
class ShufflePlanner {
 public:
  /// For a stage that makes runs or keys, in `output.dataset`. Fills in the rest of `output`.
  ShufflePlanner(const DevicePool& devices, Messenger& messenger, OutputKind kind,
                 OutputPlan& output, const SourceShape& input);

  /// Takes runs that have committed.
  void add(const std::vector<PlacedRun>& runs);
  /// While the stage goes on: lets ranks fetch their keys of the runs added since the last call.
  void announce(StageId stage);

  bool empty() const { return planner_.runs().empty(); }
  /// With new cuts, unless some are given.
  RunLayout layout(std::vector<Cut> cuts = {});
  std::vector<Holding> holdings(const RunLayout& layout) const { return planner_.holdings(layout); }

 private:
  Messenger& messenger_;
  std::vector<std::string> hosts_;
  DatasetId dataset_;
  PartitionLimits limits_;
  std::vector<RankWeight> ranks_;
  RangePlanner planner_;
  std::size_t announced_runs_ = 0;
};

}  // namespace yoke::detail
