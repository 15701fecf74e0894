#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cluster/master/master_state.hpp"

namespace yoke::detail {

/// The GPUs of one node, as the master leads them through exchanges, one at a time. NCCL starts
/// with the first exchange that needs it, and after a failure is bypassed for the rest of the run.
class NodeGroup {
 public:
  /// Both by member. A member with no step has an empty reply.
  using Steps = std::vector<std::optional<PeerStep>>;
  using Replies = std::vector<PeerReply>;
  /// Makes a round from the replies to the one before.
  using Round = std::function<Steps(const Replies&)>;

  struct Exchange {
    std::deque<Round> rounds;
    bool needs_nccl = true;
    /// Sees every reply, for the report.
    std::function<void(const PeerReply&)> on_reply{};
    /// Gets the last round's replies, or else why the exchange failed. May be called at once.
    std::function<void(Replies, const std::string& failure)> on_end{};
  };

  NodeGroup(MasterState& master, std::vector<DeviceId> members);

  /// The groups of the nodes that have more than one GPU.
  static std::deque<NodeGroup> of_cluster(MasterState& master);

  const std::vector<DeviceId>& members() const { return members_; }
  std::optional<std::size_t> member_of(DeviceId device) const;
  bool bypassed() const { return !bypass_reason_.empty(); }
  const std::string& bypass_reason() const { return bypass_reason_; }

  /// The same step for every member.
  Round all(const PeerStep& step) const;

  void run(Exchange exchange);
  void on(PeerReply reply);
  /// Drops the exchange under way, if there is one, and calls nothing of it.
  void cancel();

 private:
  void next_round();
  void send(std::size_t member, PeerStep step);
  void fail(std::size_t member, const Failure& failure);
  void bypass(const std::string& reason);
  void unstage(bool leaves_group);
  void end(const std::string& failure);

  MasterState& master_;
  std::vector<DeviceId> members_;
  bool joined_ = false;
  /// Rounds left until the group has joined.
  int joining_ = 0;
  std::string bypass_reason_;

  std::optional<Exchange> exchange_;
  RoundId round_{};
  Replies replies_;
  std::size_t awaited_ = 0;
};

}  // namespace yoke::detail
