// How the driver turns a join into jobs.

#include <algorithm>

#include "cluster/master/driver_session.hpp"
#include "data/reading.hpp"

namespace yoke::detail {
namespace {

/// Every rank holds a broadcast side, its keys and an index, so it must fit the smallest several
/// times.
std::uint64_t most_broadcast_bytes(const Roster& roster) {
  std::uint64_t bytes = std::uint64_t{32} << 20;
  for (const ClusterDevice& device : roster.devices)
    bytes = std::min(bytes, device.info.work_bytes / 8);
  return bytes;
}

}  // namespace

SourcePtr DriverSession::join(const JoinRequest& request, const CallOptions& options) {
  const Table& left = request.left;
  const Table& right = request.right;
  JoinRows step{{left.schema.begin(), left.schema.begin() + request.key_columns},
                {left.schema.begin() + request.key_columns, left.schema.end()},
                {right.schema.begin() + request.key_columns, right.schema.end()},
                request.keeps_unmatched};
  const auto columns = static_cast<std::uint32_t>(left.schema.size() + step.right.size() +
                                                  (step.keeps_unmatched ? 1 : 0));
  // Cost hints are for the left side.
  const CallOptions unhinted{options.name, {}, options.max_failed_items};

  for (const JoinRows::Way way : {JoinRows::Way::right_broadcast, JoinRows::Way::left_broadcast}) {
    const bool sends_left = way == JoinRows::Way::left_broadcast;
    // No one rank could tell that a broadcast row has no match anywhere.
    if (sends_left && step.keeps_unmatched) break;
    std::optional<HostBatch> small =
        read_if_small(*(sends_left ? left : right).source, most_broadcast_bytes(roster_));
    if (!small) continue;
    step.way = way;
    SubmittedJob job = prepare(step, "BroadcastJoin", (sends_left ? right : left).source,
                               sends_left ? unhinted : options);
    std::vector<SideRequest> sides(1);
    sides.front().items = std::move(*small);
    add_sides(std::move(sides), {}, job);
    job.result_columns = columns;
    return run(std::move(job)).rows;
  }

  JobResult shuffled = run(prepare(HashRuns{step.key}, "Shuffle", right.source, unhinted));
  SubmittedJob job = prepare(HashRuns{step.key}, "Join", left.source, options);
  step.way = JoinRows::Way::shuffled;
  step.right_runs = std::move(shuffled.runs);
  job.second_step = std::move(step);
  job.keep_alive.push_back(std::move(shuffled.runs_lease));
  job.result_columns = columns;
  return run(std::move(job)).rows;
}

}  // namespace yoke::detail
