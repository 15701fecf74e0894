#pragma once

// Everything that ranks say to one another.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <yoke/comm/transport.hpp>

#include "config/settings.hpp"
#include "device/device.hpp"
#include "job/tallies.hpp"
#include "net/open_stages.hpp"
#include "net/prepare_messages.hpp"
#include "node/division.hpp"
#include "shuffle/range_planner.hpp"

namespace yoke::detail {

/// Rises with every change to a message.
inline constexpr std::uint32_t protocol_version = 14;

// Start-up, in order: Hello, Settings, Inventory, Share, Ready.

/// Stays the first message and keeps its layout, so that any two versions can tell that they
/// differ.
struct Hello {
  std::uint32_t protocol = protocol_version;
  std::string host;
  std::string program;
  std::vector<std::string> signature;

  void fields(auto& archive) { archive(protocol, host, program, signature); }
};

struct Ready {
  std::vector<DeviceInfo> devices;
  /// What was left out, and why.
  std::vector<std::string> notices;

  void fields(auto& archive) { archive(devices, notices); }
};

// From the master to many, down a tree.

/// Side data that is too large to go to each rank with its StageStart.
struct SideData {
  AttemptId attempt{};
  SideBatches batches;

  void fields(auto& archive) { archive(attempt, batches); }
};

struct StageEnd {
  OpenStages stages;

  void fields(auto& archive) { archive(stages); }
};

/// These runs have committed, and ranks may fetch their own keys of them while the stage goes on.
struct RunsReady {
  StageId stage{};
  DatasetId dataset{};
  std::vector<RunPlace> runs;
  /// These are only in a stage's first.
  std::vector<KeyHome> homes{};
  std::vector<std::string> host_of_rank{};

  void fields(auto& archive) { archive(stage, dataset, runs, homes, host_of_rank); }
};

struct DropDataset {
  DatasetId dataset{};
};

/// Devices are to move their blocks of it to the host.
struct EvictDataset {
  DatasetId dataset{};
};

// Between the master and one worker.

/// The master asks whether a worker still lives, and the worker sends this back.
struct Ping {};

struct Shutdown {
  int exit_code = 0;
};

/// The master has given up on `rank`, which may be the one that reads this.
struct RankGone {
  Rank rank{};
};

/// These workers have been silent to the sender.
struct Unreachable {
  std::vector<Rank> ranks;

  void fields(auto& archive) { archive(ranks); }
};

/// The sender got a signal to save a checkpoint and end.
struct StopRequest {
  int signal = 0;
};

/// The sender got the signal to print who is doing what.
struct DumpRequest {};

struct Assignment {
  /// Among the devices of the worker's Ready.
  std::uint32_t local_device = 0;
  Task task;
};

struct Assignments {
  StageId stage{};
  std::vector<Assignment> tasks{};
  std::vector<Recall> recalls{};

  void fields(auto& archive) { archive(stage, tasks, recalls); }
};

/// A small one goes straight to each rank, with its first tasks. A large one goes down a tree.
struct StageStart {
  StagePlan plan;
  /// Null if they travel apart.
  SideBatches sides;
  /// The ranks to which they do not come at all, in rising order, since their GPUs have them.
  std::vector<Rank> without_sides;
  std::vector<Assignment> tasks{};
  OpenStages stages{};

  void fields(auto& archive) { archive(plan, sides, without_sides, tasks, stages); }
};

/// One step of an exchange over NCCL.
struct PeerOrder {
  PeerRequest request;
  /// The rank may not have heard yet which stages have ended.
  OpenStages stages;

  void fields(auto& archive) { archive(request, stages); }
};

struct TaskResult {
  Completion completion;
  TaskUsage usage;
  /// If the task sealed a segment that stays on its rank: the rows in it, or its runs.
  std::uint64_t stored_positions = 0;
  std::vector<RunSummary> runs;
  /// Of those, what lies on the device.
  ResidentCount resident;
  /// If it sealed one of cells: those that did not stay on its rank, as a row.
  Buffer cells;
  Tallies tallies;

  void fields(auto& archive) {
    archive(completion, usage, stored_positions, runs, resident, cells, tallies);
  }
};

struct BytesFrom {
  Rank from{};
  std::uint64_t bytes = 0;
};

struct TasksDone {
  StageId stage{};
  std::vector<TaskResult> results;
  /// What other workers have sent this one since it last said, which the master does not see.
  std::vector<BytesFrom> received;
  /// Since it last said, too.
  std::uint64_t spilled_bytes = 0;
  std::uint64_t early_bytes = 0;
  PreparedCounts prepared{};
  /// Later than the results.
  std::vector<Vacancy> vacancies{};
  /// On the sender's clock.
  TimePoint sent = Clock::now();

  void fields(auto& archive) {
    archive(stage, results, received, spilled_bytes, early_bytes, prepared, vacancies, sent);
  }
};

struct TaskFailed {
  StageId stage{};
  Task task;
  Failure failure;

  void fields(auto& archive) { archive(stage, task, failure); }
};

/// The device of `task` is past its timeout in a batch of many items, and so may be slow or hung.
/// The worker repeats this until the device gets on or counts as hung.
struct DeviceLate {
  StageId stage{};
  Task task;
  std::string cause;

  void fields(auto& archive) { archive(stage, task, cause); }
};

/// The blocks on a GPU cannot be read.
struct BlocksLost {
  /// Among the devices of the sender.
  std::uint32_t local_device = 0;
  std::string cause;

  void fields(auto& archive) { archive(local_device, cause); }
};

/// The master has retired a GPU, and no longer counts on its blocks.
struct GpuGone {
  std::uint32_t local_device = 0;
};

// Between any two ranks.

struct Heartbeat {
  /// From the master: how much longer than usual any rank may be silent, busy with copies.
  double extra_seconds = 0;
};

struct PartRange {
  DatasetId dataset{};
  SegmentId segment{};
  ItemRange range;
  std::uint32_t columns = 1;
  /// From one item that is wanted to the next.
  std::uint64_t step = 1;
};

/// Asks for the same range of each of `runs`.
struct RunRange {
  DatasetId dataset{};
  std::vector<RunId> runs;
  CutRange range;

  void fields(auto& archive) { archive(dataset, runs, range); }
};

/// For answer_file_request().
struct FileRequest {
  std::string bytes;

  void fields(auto& archive) { archive(bytes); }
};

using Wanted = std::variant<PartRange, RunRange, FileRequest, PrepareRequest>;

struct Fetch {
  FetchId id{};
  Wanted wanted;

  void fields(auto& archive) { archive(id, wanted); }
};

/// A Slice less its block.
struct SliceHead {
  /// Among the batches of the answer.
  std::uint64_t batch = 0;
  ItemRange rows;
  std::uint64_t position = 0;
  std::uint64_t first_run_row = 0;
};

struct Fetched {
  FetchId id{};
  bool failed = false;
  Failure failure{};
  /// The items, in order. For a FileRequest, the data of the only column is the answer.
  std::vector<HostBatch> batches{};
  /// For a RunRange: where each of its runs lies.
  std::vector<SliceHead> slices{};
  std::optional<PrepareAnswer> prepared{};

  static Fetched failing(FetchId id, Failure failure) { return {id, true, std::move(failure)}; }
  void fields(auto& archive) { archive(id, failed, failure, batches, slices, prepared); }
};

/// Its members are defined in encoding.cpp, since they take seconds to compile.
struct AnyMessage
    : std::variant<Hello, Settings, Inventory, Share, Ready, SideData, StageEnd, DropDataset,
                   Heartbeat, Shutdown, RankGone, StageStart, Assignments, PeerOrder, PeerReply,
                   TasksDone, TaskFailed, Fetch, Fetched, RunsReady, Unreachable, StopRequest,
                   DumpRequest, EvictDataset, Ping, DeviceLate, BlocksLost, GpuGone> {
  using variant::variant;
  AnyMessage();
  AnyMessage(AnyMessage&& other) noexcept;
  AnyMessage& operator=(AnyMessage&& other) noexcept;
  ~AnyMessage();
};

}  // namespace yoke::detail
