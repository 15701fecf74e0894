#include "master/stage_channel.hpp"

#include <set>
#include <utility>

#include "job/process_jobs.hpp"

namespace yoke::detail {
namespace {

/// Up to this, a stage's start goes straight to each rank.
constexpr std::size_t most_direct_start_bytes = std::size_t{28} << 10;

}  // namespace

std::map<Rank, Assignments> StageChannel::by_rank(StageId stage, const Decisions& decisions) const {
  std::map<Rank, Assignments> all;
  const auto to_rank_of = [&](DeviceId device) -> Assignments& {
    return all.try_emplace(devices_[device].rank, Assignments{stage}).first->second;
  };
  for (const Task& task : decisions.tasks) {
    to_rank_of(task.device).tasks.push_back({devices_[task.device].local_index, task});
  }
  for (const Recall& recall : decisions.recalls)
    to_rank_of(recall.device).recalls.push_back(recall);
  return all;
}

void StageChannel::open(StageStart start, const Decisions& first_tasks) {
  const StageId stage = start.plan.id;
  stages_.open.push_back(stages_.latest = stage);
  start.stages = stages_;
  std::set<Rank> ranks;
  for (const ClusterDevice& device : devices_.roster().devices) ranks.insert(device.rank);
  // No new attempt at a command's job would make up for a start that a lost rank was to pass on.
  if (encode(start).bytes() > most_direct_start_bytes && start.plan.job.key != command_job_key) {
    messenger_.multicast({ranks.begin(), ranks.end()}, std::move(start));
    return send(stage, first_tasks);
  }
  std::map<Rank, Assignments> first = by_rank(stage, first_tasks);
  for (const Rank rank : ranks) {
    start.tasks = std::exchange(first[rank].tasks, {});
    messenger_.send(rank, start);
    if (!first[rank].recalls.empty()) messenger_.send(rank, std::move(first[rank]));
  }
}

void StageChannel::send(StageId stage, const Decisions& decisions) {
  for (auto& [rank, assignments] : by_rank(stage, decisions))
    messenger_.send(rank, std::move(assignments));
}

void StageChannel::close(StageId stage) {
  close_quietly(stage);
  messenger_.broadcast(StageEnd{stages_});
}

void StageChannel::ask(DeviceId device, RoundId round, PeerStep step) {
  messenger_.send(
      devices_[device].rank,
      PeerOrder{{round, device, devices_[device].local_index, std::move(step)}, stages_});
}

}  // namespace yoke::detail
