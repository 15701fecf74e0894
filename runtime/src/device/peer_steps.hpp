#pragma once

// What the master asks of the GPUs of a node to have them move data over NCCL. It does so in
// rounds, and starts a round only when all have answered the last. From RollCall to Resume the GPUs
// start nothing else. First rounds stage the transfers and do all the allocating, which could
// deadlock NCCL; RunStaged then runs them.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <yoke/comm/nccl_group.hpp>

#include "base/failure.hpp"
#include "device/usage.hpp"
#include "job/stage.hpp"
#include "shuffle/runs.hpp"

namespace yoke::detail {

/// The member that talks to the host: it uploads what is broadcast, and downloads what is reduced.
inline constexpr Member root_member{0};

/// The member pauses its stages, and answers once its readers are idle.
struct RollCall {
  /// If so it soon goes on by itself, so that a member which is slow to answer holds up no other.
  /// A second RollCall then fails.
  bool is_tentative = false;
};

/// Not answered.
struct Resume {};

// Naming and joining are slow, and go on in the background. Unless such a step `waits`, it may be
// answered with `is_pending`, and is then asked again before a later job.

/// To the root. Answered with `group_id`.
struct NameGroup {
  bool waits = true;
};

struct JoinGroup {
  NcclGroupId id{};
  Member member{};
  std::uint32_t member_count = 0;
  bool waits = true;

  void fields(auto& archive) { archive(id, member, member_count, waits); }
};

/// Once all have joined, these check each kind of transfer against what the host computes.
struct StageCheck {};
struct RunCheck {};

struct StageSides {
  AttemptId attempt{};
  std::vector<BatchShape> shapes;
  bool uploads = false;
  /// If it uploads, its rank adds these.
  SideBatches batches{};

  void fields(auto& archive) { archive(attempt, shapes, uploads); }
};

/// A source of rows that the member's rank holds, or some of them.
struct HeldSource {
  SourceSpec spec;
  /// Its rank restores this from `spec`.
  SourcePtr source{};

  void fields(auto& archive) { archive(spec); }
};

/// Reduces the cells that members have kept. The root answers RunStaged with `cells`.
struct StageCells {
  std::string job_key;
  std::uint64_t cell_count = 0;
  /// A row with all the member's cells, if it has any.
  std::optional<HeldSource> cells{};

  void fields(auto& archive) { archive(job_key, cell_count, cells); }
};

/// What a copy of some of a GPU's results holds, in order.
struct ReplicaContents {
  struct Piece {
    /// In a result: the position of the first row. In a shuffle: that of the run.
    std::uint64_t position = 0;
    std::uint64_t rows = 0;
    /// These two only in a shuffle.
    RunId run{};
    std::uint64_t first_run_row = 0;
  };

  std::vector<Piece> pieces;
  /// In a shuffle, each piece has all its run's rows in this range.
  CutRange keys{};

  void fields(auto& archive) { archive(pieces, keys); }
};

struct MovingBlock {
  DatasetId dataset{};
  /// A block of cached input has its range.
  std::variant<ItemRange, ReplicaContents> contents;
  Member peer{};
  BatchShape shape{};

  void fields(auto& archive) { archive(dataset, contents, peer, shape); }
};

// Each offer is answered with the `blocks` that the member will send.

/// Those of these blocks of cached input that are resident.
struct OfferBlocks {
  std::vector<MovingBlock> blocks;

  void fields(auto& archive) { archive(blocks); }
};

/// To every other member, the rows of these results that lie on this one.
struct OfferRows {
  std::vector<HeldSource> results;

  void fields(auto& archive) { archive(results); }
};

/// To each other member, its keys of those of these runs that lie on this one.
struct OfferRuns {
  struct Runs {
    DatasetId dataset{};
    std::vector<RunId> runs;
    /// By member.
    std::vector<CutRange> keys;

    void fields(auto& archive) { archive(dataset, runs, keys); }
  };

  std::vector<Runs> datasets;
  /// Its rank adds this.
  std::shared_ptr<RunReader> reader{};

  void fields(auto& archive) { archive(datasets); }
};

struct ExpectBlocks {
  std::vector<MovingBlock> blocks;

  void fields(auto& archive) { archive(blocks); }
};

struct RunStaged {};

/// In place of Resume. Also cuts short a step that is under way, which costs the member its group.
struct Unstage {
  bool leaves_group = false;
};

using PeerStep =
    std::variant<RollCall, Resume, NameGroup, JoinGroup, StageCheck, RunCheck, StageSides,
                 StageCells, OfferBlocks, OfferRows, OfferRuns, ExpectBlocks, RunStaged, Unstage>;

inline bool is_answered(const PeerStep& step) {
  return !std::holds_alternative<Resume>(step) && !std::holds_alternative<Unstage>(step);
}

struct PeerRequest {
  RoundId round{};
  DeviceId device{};
  /// Among the devices of its rank.
  std::uint32_t local_device = 0;
  PeerStep step;

  void fields(auto& archive) { archive(round, device, local_device, step); }
};

struct PeerReply {
  RoundId round{};
  DeviceId device{};
  /// If its kind is device_unfit, the member refused only this exchange.
  std::optional<Failure> failure{};
  bool is_pending = false;
  std::optional<NcclGroupId> group_id{};
  std::vector<MovingBlock> blocks{};
  Buffer cells{};
  CopiedBytes copied{};
  /// What came to this member over NCCL, or for a reduction left it.
  std::uint64_t nccl_bytes = 0;

  void fields(auto& archive) {
    archive(round, device, failure, is_pending, blocks, cells, copied, nccl_bytes);
    // An archive would copy all the bytes of an empty optional, and few replies have an id.
    bool has_group_id = group_id.has_value();
    archive(has_group_id);
    if (has_group_id) archive(group_id);
  }
};

}  // namespace yoke::detail
