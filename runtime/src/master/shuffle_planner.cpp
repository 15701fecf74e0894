#include "master/shuffle_planner.hpp"

#include <algorithm>
#include <cmath>

namespace yoke::detail {
namespace {

constexpr std::uint64_t samples_per_partition = 16;
/// A GPU works on a partition beside the runs that it holds, and copies it several times.
constexpr std::uint64_t gpu_bytes_per_work_byte = 32;
/// A smaller shuffle takes no time worth hiding.
constexpr std::uint64_t least_early_bytes = std::uint64_t{1} << 20;

/// Each partition takes a slice of every run, so runs grow with the root of the input's size.
std::uint64_t wanted_run_bytes(const SourceShape& input) {
  constexpr double guessed_column_bytes = 32;
  constexpr double slice_bytes = 32 << 10;
  const double bytes = static_cast<double>(input.positions) *
                       (input.counts_bytes ? 1 : guessed_column_bytes * input.columns);
  return clamp_items(std::sqrt(bytes * slice_bytes), std::uint64_t{8} << 20,
                     std::uint64_t{256} << 20);
}

}  // namespace

std::vector<PlacedRun> place_runs(Rank holder, SegmentId segment,
                                  const std::vector<RunSummary>& runs, std::optional<SiteId> gpu) {
  std::vector<PlacedRun> placed;
  placed.reserve(runs.size());
  for (const RunSummary& run : runs)
    placed.push_back({{holder, {segment, placed.size()}, gpu}, run});
  return placed;
}

ShufflePlanner::ShufflePlanner(const DevicePool& devices, Messenger& messenger, OutputKind kind,
                               OutputPlan& output, const SourceShape& input)
    : messenger_(messenger), hosts_(devices.roster().hosts), dataset_(output.dataset) {
  std::uint64_t threads = 0;
  std::uint64_t work_bytes = unlimited_bytes;
  for (std::uint32_t i = 0; i < devices.size(); ++i) {
    if (devices.health.is_retired(DeviceId{i})) continue;
    const ClusterDevice& device = devices[DeviceId{i}];
    threads += device.info.threads;
    work_bytes = std::min(work_bytes, device.info.work_bytes);
    if (device.info.kind == DeviceKind::cuda)
      work_bytes = std::min(work_bytes, device.info.memory_bytes / gpu_bytes_per_work_byte);
    if (ranks_.empty() || ranks_.back().rank != device.rank) ranks_.push_back({device.rank});
    ranks_.back().weight += device.info.threads;
  }
  // Any thread can take any partition. Its table is several times the size of the records in it.
  const bool keyed = kind == OutputKind::keys;
  limits_ = {std::max<std::uint64_t>(64, 4 * threads), work_bytes / (keyed ? 8 : 4), !keyed};
  output.run_bytes = wanted_run_bytes(input);
  output.sample_bytes = limits_.most_bytes / samples_per_partition;
}

void ShufflePlanner::add(const std::vector<PlacedRun>& runs) {
  for (const PlacedRun& run : runs) planner_.add(run.place, run.summary);
}

void ShufflePlanner::announce(StageId stage) {
  const std::vector<RunPlace>& runs = planner_.runs();
  if (ranks_.size() < 2 || runs.size() == announced_runs_ || planner_.bytes() < least_early_bytes)
    return;
  RunsReady ready{
      stage, dataset_, {runs.begin() + static_cast<std::ptrdiff_t>(announced_runs_), runs.end()}};
  if (std::exchange(announced_runs_, runs.size()) == 0) {
    planner_.choose_homes(ranks_);
    ready.homes = planner_.homes();
    ready.host_of_rank = hosts_;
  }
  messenger_.broadcast(std::move(ready));
}

RunLayout ShufflePlanner::layout(std::vector<Cut> cuts) {
  if (cuts.empty()) return planner_.layout(dataset_, limits_);
  return {dataset_, planner_.runs(), std::move(cuts), planner_.bytes()};
}

}  // namespace yoke::detail
