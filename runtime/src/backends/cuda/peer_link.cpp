#include "backends/cuda/peer_link.hpp"

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "backends/cuda/store/replica.hpp"
#include "job/registry.hpp"
#include "job/segment_output.hpp"

namespace yoke::detail {
namespace {

using Kind = NcclCall::Kind;

constexpr std::chrono::microseconds link_poll_period{20};

NcclNumber number_of(const ReducerOps& reducer) {
  const bool wide = reducer.arithmetic.is_wide;
  if (reducer.arithmetic.is_float) return wide ? NcclNumber::float64 : NcclNumber::float32;
  if (reducer.arithmetic.is_signed) return wide ? NcclNumber::int64 : NcclNumber::int32;
  return wide ? NcclNumber::uint64 : NcclNumber::uint32;
}

NcclOperator operator_of(const ReducerOps& reducer) {
  return reducer.arithmetic.operation == Arithmetic::sum   ? NcclOperator::sum
         : reducer.arithmetic.operation == Arithmetic::min ? NcclOperator::min
                                                           : NcclOperator::max;
}

}  // namespace

void PeerLink::take_step(const PeerStep& step, const std::function<bool()>& interrupted,
                         PeerReply& reply) {
  interrupted_ = &interrupted;
  try {
    std::visit([&](const auto& known) { take(known, reply); }, step);
  } catch (const DeviceUnfit&) {
    gpu_.control.drain();  // nothing else is in flight
    throw;
  } catch (...) {
    leave();
    throw;
  }
}

void PeerLink::take(const NameGroup& step, PeerReply& reply) {
  if (!group_id_.valid()) {
    starting_since_ = Clock::now();
    group_id_ = threads_.make_group_id();
  }
  reply.is_pending = !has_started(step.waits, [&] {
    return group_id_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (!reply.is_pending) reply.group_id = group_id_.get();
}

void PeerLink::take(const JoinGroup& step, PeerReply& reply) {
  if (!group_) {
    starting_since_ = Clock::now();
    member_ = step.member;
    member_count_ = step.member_count;
    group_ = threads_.join(step.id, step.member, step.member_count);
  }
  reply.is_pending = !has_started(step.waits, [&] { return group_->settled(); });
}

void PeerLink::take(const StageCheck&, PeerReply&) {
  check_ = std::make_shared<PeerCheck>(gpu_, member_, member_count_);
}

void PeerLink::take(const RunCheck&, PeerReply&) {
  const std::shared_ptr<PeerCheck> check = std::exchange(check_, nullptr);
  for (const std::vector<NcclCall>& calls : check->rounds()) {
    staged_.push_back({calls, [check](PeerReply&) {}});
    PeerReply unreported;
    take(RunStaged{}, unreported);
  }
  check->verify();
}

void PeerLink::take(const StageSides& step, PeerReply&) {
  state_.sides.clear();
  const auto sides = std::make_shared<std::vector<DeviceBatch>>();
  Staged staged;
  for (const BatchShape& shape : step.shapes) {
    DeviceBatch& side = sides->emplace_back(gpu_);
    side.reshape(shape);
    if (step.uploads) side.upload(step.batches->at(sides->size() - 1));
    if (side.packed_bytes() == 0) continue;
    staged.calls.push_back({Kind::broadcast, root_member, step.uploads ? side.packed() : nullptr,
                            side.packed(), side.packed_bytes()});
  }
  staged.then = [this, sides, job = step.attempt](PeerReply&) {
    state_.sides = std::move(*sides);
    state_.sides_of = job;
  };
  staged_.push_back(std::move(staged));
}

void PeerLink::take(const StageCells& step, PeerReply&) {
  const JobType& type = find_job(step.job_key);
  const std::uint64_t bytes = step.cell_count * type.reducer.state_bytes;
  struct Buffers {
    std::shared_ptr<const DeviceBatch> own;
    DeviceBuffer reduced;
  };
  const auto buffers = std::make_shared<Buffers>();
  if (step.cells) {
    Workbench bench(gpu_, gpu_.control);
    buffers->own = state_.resident.bring(*step.cells->source, bench).front().batch;
  } else {
    DeviceBuffer identities;
    gpu_.upload(identities.reserve(gpu_.memory, bytes),
                identity_cells(type.reducer, step.cell_count));
    buffers->own = DeviceBatch::of_one_row(gpu_, std::move(identities), bytes);
  }
  if (member_ == root_member) buffers->reduced.reserve(gpu_.memory, bytes);
  staged_.push_back({{{Kind::reduce, root_member, buffers->own->packed(), buffers->reduced.as(),
                       bytes, number_of(type.reducer), operator_of(type.reducer)}},
                     [this, buffers, bytes](PeerReply& reply) {
                       if (member_ == root_member)
                         reply.cells = gpu_.download(buffers->reduced.as(), bytes);
                     }});
}

std::vector<Member> PeerLink::peers() const {
  std::vector<Member> others;
  for (std::uint32_t i = 0; i < member_count_; ++i) {
    if (Member{i} != member_) others.push_back(Member{i});
  }
  return others;
}

void PeerLink::offer(std::vector<OutgoingBlock> blocks, PeerReply& reply) {
  Staged staged;
  for (auto& [head, rows] : blocks) {
    if (rows->packed_bytes() == 0) continue;
    staged.calls.push_back({Kind::send, head.peer, rows->packed(), nullptr, rows->packed_bytes()});
    head.shape = rows->shape();
    reply.blocks.push_back(std::move(head));
  }
  staged.then = [held = std::move(blocks)](PeerReply&) {};
  staged_.push_back(std::move(staged));
}

void PeerLink::take(const ExpectBlocks& step, PeerReply&) {
  DeviceStore& store = state_.store;
  Staged staged;
  std::vector<std::shared_ptr<const DeviceBatch>> arriving;
  std::uint64_t bytes = 0;
  for (const MovingBlock& expected : step.blocks) {
    bytes += expected.shape.bytes();
    const bool has_room = std::holds_alternative<ItemRange>(expected.contents)
                              ? store.make_room(bytes)
                              : store.make_room_for_own(bytes);
    const auto block = has_room ? DeviceBatch::make_if_free(gpu_, expected.shape) : nullptr;
    if (!block) throw DeviceUnfit("it has no room for the blocks that were to move to it");
    arriving.push_back(block);
    staged.calls.push_back(
        {Kind::receive, expected.peer, nullptr, block->packed(), block->packed_bytes()});
  }
  staged.then = [this, &store, arriving, heads = step.blocks](PeerReply&) {
    for (std::size_t i = 0; i < heads.size(); ++i) {
      const MovingBlock& head = heads[i];
      received_.insert(head.dataset);
      if (const auto* contents = std::get_if<ReplicaContents>(&head.contents)) {
        store.replicas().add(head.dataset, std::make_shared<Replica>(arriving[i], *contents));
      } else {
        store.keep(head.dataset, std::get<ItemRange>(head.contents), arriving[i]);
      }
    }
  };
  staged_.push_back(std::move(staged));
}

void PeerLink::take(const RunStaged&, PeerReply& reply) {
  if (!group_) throw Error("it has left the group");
  std::vector<NcclCall> calls;
  for (const Staged& staged : staged_)
    calls.insert(calls.end(), staged.calls.begin(), staged.calls.end());
  if (!calls.empty()) {
    in_flight_ = true;
    group_->enqueue(calls, stream_.get());
    await("enqueueing a transfer", Clock::now(), [&] { return group_->settled(); });
    finished_.record(stream_);
    await("a transfer", Clock::now(), [&] { return group_->settled() && finished_.reached(); });
    in_flight_ = false;
  }
  for (const NcclCall& call : calls) {
    const bool is_collective = call.kind == Kind::broadcast || call.kind == Kind::reduce;
    if (is_collective ? member_ != root_member : call.kind == Kind::receive)
      reply.nccl_bytes += call.bytes;
  }
  for (const Staged& staged : std::exchange(staged_, {})) staged.then(reply);
}

void PeerLink::take(const Unstage& step, PeerReply&) {
  if (step.leaves_group) leave();
  staged_.clear();

  // A member that aborts stops copying, yet its peers may see their transfers complete.
  for (const DatasetId dataset : std::exchange(received_, {})) {
    if (step.leaves_group) state_.store.drop(dataset);
  }
  state_.sides.clear();
  state_.sides_of = {};
}

bool PeerLink::poll(const char* action, TimePoint since, const std::function<bool()>& done) const {
  if (done()) return true;
  if (seconds_between(since, Clock::now()) <= settings_.timeout_seconds) return false;
  throw Error(fmt::format("{} did not end in {} s (nccl.timeout_seconds)", action,
                          settings_.timeout_seconds));
}

void PeerLink::await(const char* action, TimePoint since, const std::function<bool()>& done) const {
  while (!poll(action, since, done)) {
    if ((*interrupted_)()) throw Error(fmt::format("{} was called off", action));
    std::this_thread::sleep_for(link_poll_period);
  }
}

bool PeerLink::has_started(bool waits, const std::function<bool()>& done) const {
  if (!waits) return poll("starting", starting_since_, done);
  await("starting", starting_since_, done);
  return true;
}

/// An abort ends NCCL's kernels before it waits for the peers, and only after them may their
/// buffers go.
void PeerLink::leave() noexcept {
  if (group_) {
    group_.reset();
    stream_.drain();
    if (in_flight_) std::ranges::move(staged_, std::back_inserter(abandoned_));
  }
  in_flight_ = false;
  staged_.clear();
  check_.reset();
  group_id_ = {};
}

}  // namespace yoke::detail
