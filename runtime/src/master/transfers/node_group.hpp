#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "master/stage_channel.hpp"

namespace yoke::detail {

/// The GPUs of one node, as the master leads them through exchanges, one at a time. NCCL starts
/// beside the jobs once it would have paid for its start, or else with the first exchange that
/// needs it. After a failure it is bypassed for the rest of the run.
class NodeGroup {
 public:
  /// Both by member. A member with no step has an empty reply.
  using Steps = std::vector<std::optional<PeerStep>>;
  using Replies = std::vector<PeerReply>;
  /// Makes a round from the replies to the one before.
  using Round = std::function<Steps(const Replies&)>;

  struct Exchange {
    /// For cancel().
    const void* owner = nullptr;
    std::deque<Round> rounds;
    /// Sees every reply, for the report.
    std::function<void(const PeerReply&)> on_reply{};
    /// Gets the last round's replies, or else why the exchange failed. May be called at once.
    std::function<void(Replies, const std::string& failure)> on_end{};
  };

  NodeGroup(const NcclSettings& nccl, DevicePool& devices, StageChannel& channel,
            std::vector<DeviceId> members);

  /// The groups of the nodes that have more than one GPU.
  static std::deque<NodeGroup> of_cluster(const NcclSettings& nccl, DevicePool& devices,
                                          StageChannel& channel);

  const std::vector<DeviceId>& members() const { return members_; }
  std::optional<std::size_t> member_of(DeviceId device) const;
  bool bypassed() const { return !bypass_reason_.empty(); }
  const std::string& bypass_reason() const { return bypass_reason_; }

  /// Whether transfers are to go through the host, because NCCL has yet to start beside the jobs.
  bool is_deferred() const { return !bypassed() && !is_ready_ && !waits_for_start(); }
  /// Counts what NCCL would have carried, had it not been deferred.
  void note_missed(std::uint64_t bytes) { missed_bytes_ += bytes; }
  /// If so, an exchange with no rounds takes the start as far as it goes without waiting.
  bool is_due_to_start() const { return is_deferred() && missed_bytes_ >= nccl_.start_bytes(); }

  /// The same step for every member.
  Round all(const PeerStep& step) const;

  /// After those that came before it.
  void run(Exchange exchange);
  void on(PeerReply reply);
  /// Drops the exchanges of `owner`, and calls nothing of them.
  void cancel(const void* owner);

  /// After that, when it is safe for the next exchange to call its owner.
  void start_next();

 private:
  bool waits_for_start() const { return nccl_.start_bytes() == 0; }
  void begin(Exchange exchange);
  std::deque<Round> start_rounds();
  void next_round();
  void fail(std::size_t member, const Failure& failure);
  void bypass(const std::string& reason);
  void unstage(bool leaves_group);
  void end(const std::string& failure);

  const NcclSettings& nccl_;
  DevicePool& devices_;
  StageChannel& channel_;
  std::vector<DeviceId> members_;
  std::uint64_t missed_bytes_ = 0;
  /// Whether the members have anything of NCCL's to give up.
  bool has_begun_ = false;
  std::optional<NcclGroupId> id_;
  /// Once all have joined, and passed the check.
  bool is_ready_ = false;
  std::string bypass_reason_;

  std::optional<Exchange> exchange_;
  std::deque<Exchange> waiting_;
  RoundId round_{};
  bool is_calling_roll_ = false;
  Replies replies_;
  std::size_t awaited_ = 0;
};

}  // namespace yoke::detail
