// How the driver turns a join into jobs.

#include <algorithm>
#include <vector>

#include "data/parallel_reading.hpp"
#include "data/reading.hpp"
#include "driver/session.hpp"
#include "steps/join_table.hpp"

namespace yoke::detail {
namespace {

using Way = JoinRows::Way;

constexpr std::uint64_t usual_broadcast_bytes = std::uint64_t{32} << 20;
/// A GPU's table is larger than the host's, and building it takes as much again. A side that no GPU
/// has room for is shuffled, and so joined in partitions.
constexpr std::uint64_t gpu_bytes_per_table_byte = 16;
/// A gathered side is one batch, whose extents have 32 bits.
constexpr std::uint64_t most_gathered_bytes = std::uint64_t{2} << 30;

/// What a join may use of the memory of each rank.
struct JoinRoom {
  JoinRoom(const Roster& roster, const CallOptions& options)
      : has_one_rank(roster.hosts.size() == 1) {
    const std::uint64_t job_bytes = options.sharing.device_memory_bytes.value_or(unlimited_bytes);
    std::uint64_t work_bytes = job_bytes;
    std::uint64_t shuffle_bytes = unlimited_bytes;
    std::uint64_t gpu_bytes = 0;
    for (const ClusterDevice& device : roster.devices) {
      work_bytes = std::min(work_bytes, device.info.work_bytes);
      shuffle_bytes = std::min(shuffle_bytes, device.info.shuffle_bytes);
      threads += device.info.threads;
      if (device.info.kind == DeviceKind::cuda)
        gpu_bytes = std::max(gpu_bytes, device.info.memory_bytes);
    }
    small_side_bytes = std::min(usual_broadcast_bytes, work_bytes / 8);
    table_bytes = std::min({shuffle_bytes / 4, std::uint64_t{32} << 30, job_bytes / 2});
    if (gpu_bytes > 0) table_bytes = std::min(table_bytes, gpu_bytes / gpu_bytes_per_table_byte);
    read_bytes = std::min(table_bytes, work_bytes / 4 * threads);
    if (gpu_bytes > 0) small_side_bytes = std::min(small_side_bytes, table_bytes / 4);
  }

  bool has_one_rank;
  /// Of all devices.
  std::uint32_t threads = 0;
  /// A side up to this size is worth sending to every rank.
  std::uint64_t small_side_bytes = 0;
  /// For sides together with their tables.
  std::uint64_t table_bytes = 0;
  /// For one that the driver reads, in a batch for each thread.
  std::uint64_t read_bytes = 0;
};

/// About the size of `side`, if it is a result that lies mostly on GPUs.
std::optional<std::uint64_t> bytes_on_gpus(const SourceCore& side) {
  const std::shared_ptr<Result> result = result_in(side);
  const std::shared_ptr<const ResultPlace> place = result ? result->place() : nullptr;
  const std::uint64_t rows = side.shape().positions;
  if (!place || 2 * place->layout.resident.rows <= rows) return std::nullopt;
  const std::uint64_t bytes =
      (place->layout.resident.bytes / place->layout.resident.rows + 1) * rows;
  return bytes <= most_gathered_bytes ? std::optional(bytes) : std::nullopt;
}

/// A side that turns out too large has shown the driver nothing.
std::optional<std::vector<HostBatch>> read_small(const SourcePtr& side, std::uint64_t most_bytes) {
  if (!results_in(side).empty()) {
    const Result::UnrecordedReads unrecorded;
    if (!is_small(*side, most_bytes)) return std::nullopt;
  }
  std::optional<HostBatch> rows = read_if_small(*side, most_bytes);
  if (!rows) return std::nullopt;
  std::vector<HostBatch> batches;
  batches.push_back(std::move(*rows));
  return batches;
}

}  // namespace

std::optional<BroadcastSide> DriverSession::choose_broadcast(const JoinRequest& request,
                                                             const CallOptions& options,
                                                             JoinRows& step) {
  std::vector<Way> ways{Way::right_broadcast};
  // No one rank could tell that a broadcast row has no match anywhere.
  if (!step.keeps_unmatched) ways.push_back(Way::left_broadcast);
  // A resumed run must join as the first did, whatever its devices.
  const std::optional<Way> earlier = journal_ ? journal_->next_join_way() : std::nullopt;
  std::erase_if(ways, [&](Way way) { return earlier.value_or(way) != way; });
  const auto side_of = [&](Way way) -> const SourcePtr& {
    return (way == Way::left_broadcast ? request.left : request.right).source;
  };
  const JoinRoom room(roster_, options);
  const auto keep = [&](Way way, SideBatches rows, std::uint64_t bytes) {
    step.way = way;
    const BroadcastSide side{std::move(rows), leases_.new_dataset(), bytes};
    broadcast_sides_.keep(side_of(way), side, room.table_bytes);
    return side;
  };
  const auto keep_rows = [&](Way way, std::vector<HostBatch> rows) {
    std::uint64_t bytes = 0;
    for (const HostBatch& batch : rows)
      bytes += batch.bytes() + batch.rows() * JoinTable::bytes_per_row;
    return keep(way, std::make_shared<std::vector<HostBatch>>(std::move(rows)), bytes);
  };
  // Such a side is not read, which would download it. A checkpoint must know a job's side data.
  const auto resident_bytes = [&](Way way) {
    return journal_ ? std::nullopt : bytes_on_gpus(*side_of(way));
  };
  const auto with_table = [&](Way way, std::uint64_t bytes) {
    return bytes + side_of(way)->shape().positions * JoinTable::bytes_per_row;
  };

  broadcast_sides_.forget_dropped();
  // The first run found its side small, by whatever measure it had.
  const std::uint64_t small_bytes = earlier ? 4 * usual_broadcast_bytes : room.small_side_bytes;
  for (const Way way : ways) {
    if (auto kept = broadcast_sides_.find(side_of(way), room.table_bytes)) {
      step.way = way;
      return kept;
    }
    if (const std::optional<std::uint64_t> bytes = resident_bytes(way)) {
      if (*bytes <= small_bytes) return keep(way, nullptr, with_table(way, *bytes));
    } else if (auto rows = read_small(side_of(way), small_bytes)) {
      return keep_rows(way, std::move(*rows));
    }
  }
  // With nothing to send, any side that fits is better indexed than shuffled. A checkpoint would
  // have to digest it, and keep the result that it was read from.
  if (!room.has_one_rank || journal_ || ways.empty()) return std::nullopt;
  const auto size_of = [&](Way way) {
    const std::optional<std::uint64_t> bytes = resident_bytes(way);
    return bytes ? static_cast<double>(with_table(way, *bytes))
                 : estimate_bytes(*side_of(way), JoinTable::bytes_per_row);
  };
  const Way smaller = std::ranges::min(ways, {}, size_of);
  if (const std::optional<std::uint64_t> bytes = resident_bytes(smaller)) {
    if (with_table(smaller, *bytes) > room.table_bytes) return std::nullopt;
    return keep(smaller, nullptr, with_table(smaller, *bytes));
  }
  ThreadTeam team(room.threads);
  if (auto rows =
          read_in_parallel(*side_of(smaller), JoinTable::bytes_per_row, room.read_bytes, team))
    return keep_rows(smaller, std::move(*rows));
  return std::nullopt;
}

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
  const CallOptions unhinted{options.name, {}, options.max_failed_items, options.sharing};

  const std::optional<BroadcastSide> side = choose_broadcast(request, options, step);
  if (journal_) journal_->note_join_way(step.way);
  if (side) {
    const bool sends_left = step.way == Way::left_broadcast;
    SubmittedJob job = prepare(step, "BroadcastJoin", (sends_left ? right : left).source,
                               sends_left ? unhinted : options);
    if (side->rows) {
      for (const HostBatch& batch : *side->rows) job.plan.sides.push_back(BatchShape::of(batch));
      job.sides = side->rows;
    } else {
      job.plan.gathered_sides.push_back({0, describe((sends_left ? left : right).source, job)});
      job.plan.sides.push_back({.columns = {{}}});
      job.sides = std::make_shared<std::vector<HostBatch>>(1);
    }
    job.join_table = side->table;
    job.result_columns = columns;
    return enter_and_run(std::move(job)).rows;
  }

  JobResult shuffled =
      enter_and_run(prepare(HashRuns{step.key}, "Shuffle", right.source, unhinted));
  SubmittedJob job = prepare(HashRuns{step.key}, "Join", left.source, options);
  job.steps.emplace_back(std::move(step));
  job.reads.push_back(std::move(shuffled.stored));
  job.result_columns = columns;
  return enter_and_run(std::move(job)).rows;
}

}  // namespace yoke::detail
