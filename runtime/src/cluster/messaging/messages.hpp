#pragma once

// Everything that ranks say to one another.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <yoke/comm/transport.hpp>

#include "config/settings.hpp"
#include "device/device.hpp"
#include "node/division.hpp"

namespace yoke::detail {

/// Rises with every change to a message.
inline constexpr std::uint32_t protocol_version = 5;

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
  JobId job{};
  SideBatches batches;

  void fields(auto& archive) { archive(job, batches); }
};

struct StageEnd {
  StageId stage{};
};

struct DropDataset {
  DatasetId dataset{};
};

struct Ping {};

struct Shutdown {
  int exit_code = 0;
};

// Between the master and one worker.

struct Pong {};

struct Assignment {
  /// Among the devices of the worker's Ready.
  std::uint32_t local_device = 0;
  Task task;
  bool holds_cells = false;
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

  void fields(auto& archive) { archive(plan, sides, without_sides, tasks); }
};

struct TaskResult {
  Completion completion;
  TaskUsage usage;
  /// If the task sealed a segment that stays on its rank: the positions in it.
  std::uint64_t stored_positions = 0;
  /// If it sealed one of cells.
  Buffer cells;
  bool cells_held = false;

  void fields(auto& archive) { archive(completion, usage, stored_positions, cells, cells_held); }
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

  void fields(auto& archive) { archive(stage, results, received); }
};

struct TaskFailed {
  StageId stage{};
  Task task;
  Failure failure;

  void fields(auto& archive) { archive(stage, task, failure); }
};

// Between any two ranks.

/// Asks for the same range of each of `segments`, one after another.
struct PartRange {
  DatasetId dataset{};
  std::vector<SegmentId> segments;
  ItemRange range;
  std::uint32_t columns = 1;

  void fields(auto& archive) { archive(dataset, segments, range, columns); }
};

/// For answer_file_request().
struct FileRequest {
  std::string bytes;

  void fields(auto& archive) { archive(bytes); }
};

using Wanted = std::variant<PartRange, FileRequest>;

struct Fetch {
  FetchId id{};
  Wanted wanted;

  void fields(auto& archive) { archive(id, wanted); }
};

struct Fetched {
  FetchId id{};
  bool failed = false;
  Failure failure;
  HostBatch items;

  void fields(auto& archive) { archive(id, failed, failure, items); }
};

using AnyMessage = std::variant<Hello, Settings, Inventory, Share, Ready, SideData, StageEnd,
                                DropDataset, Ping, Shutdown, Pong, StageStart, Assignments,
                                PeerRequest, PeerReply, TasksDone, TaskFailed, Fetch, Fetched>;

}  // namespace yoke::detail
