#pragma once

// What the master asks of the GPUs of a node to have them move data over NCCL. It does so between
// stages, in rounds, and starts a round only when all have answered the last. A first round stages
// the transfers and does all the allocating, which could deadlock NCCL; RunStaged then runs them.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <yoke/comm/nccl_group.hpp>

#include "base/failure.hpp"
#include "device/usage.hpp"
#include "job/stage.hpp"

namespace yoke::detail {

/// The member that talks to the host: it uploads what is broadcast, and downloads what is reduced.
inline constexpr Member root_member{0};

/// Does nothing. Its answer shows that the member has left the last job's code.
struct RollCall {};

/// To the root. Answered with `group_id`.
struct NameGroup {};

/// Joins, and then checks each kind of transfer against what the host computes.
struct JoinGroup {
  NcclGroupId id{};
  Member member{};
  std::uint32_t member_count = 0;
};

struct StageSides {
  JobId job{};
  std::vector<BatchShape> shapes;
  bool uploads = false;
  /// If it uploads, its rank adds these.
  SideBatches batches{};

  void fields(auto& archive) { archive(job, shapes, uploads); }
};

/// Reduces the cells that members hold. The root answers RunStaged with `cells`.
struct StageCells {
  JobId job{};
  std::string job_key;
  std::uint64_t cell_count = 0;

  void fields(auto& archive) { archive(job, job_key, cell_count); }
};

struct MovingBlock {
  ItemRange range;
  Member peer{};
  BatchShape shape{};

  void fields(auto& archive) { archive(range, peer, shape); }
};

/// Answered with those of `blocks` that are resident, with their shapes.
struct OfferBlocks {
  DatasetId dataset{};
  std::vector<MovingBlock> blocks;

  void fields(auto& archive) { archive(dataset, blocks); }
};

struct ExpectBlocks {
  DatasetId dataset{};
  std::vector<MovingBlock> blocks;

  void fields(auto& archive) { archive(dataset, blocks); }
};

struct RunStaged {};

/// Not answered. Also cuts short a step that is under way, which costs the member its group.
struct Unstage {
  bool leaves_group = false;
};

/// The host path for held cells. Answered with `cells`.
struct SendCells {
  JobId job{};
};

using PeerStep = std::variant<RollCall, NameGroup, JoinGroup, StageSides, StageCells, OfferBlocks,
                              ExpectBlocks, RunStaged, Unstage, SendCells>;

struct PeerRequest {
  RoundId round{};
  DeviceId device{};
  /// Among the devices of its rank.
  std::uint32_t local_device = 0;
  PeerStep step;
  /// This stage has ended, whether or not its rank has heard so.
  StageId after_stage{};

  void fields(auto& archive) { archive(round, device, local_device, step, after_stage); }
};

struct PeerReply {
  RoundId round{};
  DeviceId device{};
  /// If its kind is device_unfit, the member refused only this exchange.
  std::optional<Failure> failure{};
  NcclGroupId group_id{};
  std::vector<MovingBlock> blocks{};
  Buffer cells{};
  CopiedBytes copied{};
  /// What came to this member over NCCL, or for a reduction left it.
  std::uint64_t nccl_bytes = 0;

  void fields(auto& archive) {
    archive(round, device, failure, group_id, blocks, cells, copied, nccl_bytes);
  }
};

}  // namespace yoke::detail
