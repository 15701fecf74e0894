#pragma once

#include <functional>
#include <future>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "backends/cuda/gpu_state.hpp"
#include "backends/cuda/peer_check.hpp"
#include "backends/cuda/peer_threads.hpp"
#include "backends/cuda/store/block_offers.hpp"
#include "config/settings.hpp"
#include "device/peer_steps.hpp"

namespace yoke::detail {

/// One GPU's end of its node's NCCL group. It takes the steps that device/peer_steps.hpp describes.
class PeerLink {
 public:
  PeerLink(GpuState& state, NcclSettings settings)
      : state_(state), gpu_(state.gpu), settings_(std::move(settings)) {}
  PeerLink(const PeerLink&) = delete;
  PeerLink& operator=(const PeerLink&) = delete;
  ~PeerLink() { leave(); }

  void take_step(const PeerStep& step, const std::function<bool()>& interrupted, PeerReply& reply);

 private:
  /// Transfers that are ready to run, and what to do once they have. `then` owns their buffers.
  struct Staged {
    std::vector<NcclCall> calls;
    std::function<void(PeerReply&)> then{};
  };

  void take(const RollCall&, PeerReply&) { received_.clear(); }
  static void take(const Resume&, PeerReply&) {}
  void take(const NameGroup& step, PeerReply& reply);
  void take(const JoinGroup& step, PeerReply& reply);
  void take(const StageCheck&, PeerReply&);
  void take(const RunCheck&, PeerReply&);
  void take(const StageSides& step, PeerReply&);
  void take(const StageCells& step, PeerReply&);
  void take(const OfferBlocks& step, PeerReply& reply) { offer(pack_offer(state_, step), reply); }
  void take(const OfferRows& step, PeerReply& reply) {
    offer(pack_offer(state_, step, peers()), reply);
  }
  void take(const OfferRuns& step, PeerReply& reply) {
    offer(pack_offer(state_, step, peers()), reply);
  }
  void take(const ExpectBlocks& step, PeerReply&);
  void take(const RunStaged&, PeerReply& reply);

  void take(const Unstage& step, PeerReply&);

  std::vector<Member> peers() const;
  void offer(std::vector<OutgoingBlock> blocks, PeerReply& reply);

  /// Returns `done()`, and throws if that is false past the deadline of what began at `since`.
  bool poll(const char* action, TimePoint since, const std::function<bool()>& done) const;
  /// Polls until `done`.
  void await(const char* action, TimePoint since, const std::function<bool()>& done) const;
  /// Returns whether naming or joining has ended.
  bool has_started(bool waits, const std::function<bool()>& done) const;
  void leave() noexcept;

  GpuState& state_;
  Gpu& gpu_;
  NcclSettings settings_;
  Stream stream_;
  Event finished_;
  /// When naming or joining began.
  TimePoint starting_since_;
  std::future<NcclGroupId> group_id_;
  Member member_{};
  std::uint32_t member_count_ = 0;
  /// From StageCheck until RunCheck.
  std::shared_ptr<PeerCheck> check_;
  /// Moving blocks is staged in two steps, since a member may both give and get.
  std::vector<Staged> staged_;
  bool in_flight_ = false;
  /// Of transfers that were aborted. A peer that has not heard so may still write to their buffers.
  std::vector<Staged> abandoned_;
  /// The datasets of which blocks have arrived in this exchange.
  std::set<DatasetId> received_;
  const std::function<bool()>* interrupted_ = nullptr;
  /// After the stream and the buffers, which must outlive the abort.
  PeerThreads threads_{settings_};
  std::unique_ptr<NcclGroup> group_;
};

}  // namespace yoke::detail
