#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <string>

#include "master/transfers/node_group.hpp"
#include "report/report.hpp"

namespace yoke::detail {

/// One attempt's use of the nodes' NCCL groups. Its destructor calls off what is under way.
class Exchanges {
 public:
  using Then = std::function<void()>;
  using Rounds = std::deque<NodeGroup::Round>;

  Exchanges(const NcclSettings& nccl, const DevicePool& devices, std::deque<NodeGroup>& groups,
            JobReport& report)
      : nccl_(nccl), devices_(devices), groups_(groups), report_(report) {}
  Exchanges(const Exchanges&) = delete;
  Exchanges& operator=(const Exchanges&) = delete;
  ~Exchanges();

  const DevicePool& devices() const { return devices_; }
  std::deque<NodeGroup>& groups() const { return groups_; }

  /// A backup has taken its place, and it may still be in that task.
  void note_left_behind(DeviceId device) { left_behind_.insert(device); }
  /// Whether NCCL would have to wait for a member that may hang.
  bool would_wait(const NodeGroup& group);
  /// Whether to offer NCCL a transfer of `bytes`, which it would carry `times` over. If NCCL has
  /// yet to start, the transfer counts towards that.
  bool is_for_nccl(NodeGroup& group, std::uint64_t bytes, std::uint64_t times = 1);

  /// `then` gets the last round's replies, and may be called at once.
  void run(NodeGroup& group, Rounds rounds,
           std::function<void(NodeGroup::Replies, bool succeeded)> then);
  /// Calls `step` for every group, and `then` once each has called what it was given.
  void on_every_node(const std::function<void(NodeGroup&, const Then&)>& step, Then then);

 private:
  void note_fallback(const std::string& reason);

  const NcclSettings& nccl_;
  const DevicePool& devices_;
  std::deque<NodeGroup>& groups_;
  JobReport& report_;
  std::set<DeviceId> left_behind_;
};

}  // namespace yoke::detail
