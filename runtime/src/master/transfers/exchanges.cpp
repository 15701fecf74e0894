#include "master/transfers/exchanges.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>

namespace yoke::detail {

Exchanges::~Exchanges() {
  for (NodeGroup& group : groups_) group.cancel(this);
}

bool Exchanges::would_wait(const NodeGroup& group) {
  const auto late =
      std::ranges::find_if(group.members(), [&](DeviceId it) { return left_behind_.contains(it); });
  if (late == group.members().end()) return devices_.health.is_any_late();
  note_fallback(fmt::format("it was late with its items ({})", devices_.place_of(*late)));
  return true;
}

bool Exchanges::is_for_nccl(NodeGroup& group, std::uint64_t bytes, std::uint64_t times) {
  if (bytes == 0 || bytes < nccl_.least_bytes) return false;
  if (group.is_deferred()) group.note_missed(bytes * times);
  return !group.is_deferred() && !would_wait(group);
}

void Exchanges::run(NodeGroup& group, Rounds rounds,
                    std::function<void(NodeGroup::Replies, bool)> then) {
  group.run(
      {this, std::move(rounds),
       [this](const PeerReply& reply) {
         report_.devices[index_of(reply.device)].copied += reply.copied;
         report_.nccl_bytes += reply.nccl_bytes;
       },
       [this, then = std::move(then)](NodeGroup::Replies replies, const std::string& failure) {
         if (!failure.empty()) note_fallback(failure);
         then(std::move(replies), failure.empty());
       }});
}

void Exchanges::on_every_node(const std::function<void(NodeGroup&, const Then&)>& step, Then then) {
  const Then count_down = [left = std::make_shared<std::size_t>(groups_.size() + 1),
                           then = std::move(then)] {
    if (--*left == 0) then();
  };
  for (NodeGroup& group : groups_) step(group, count_down);
  count_down();
}

void Exchanges::note_fallback(const std::string& reason) {
  if (std::ranges::count(report_.nccl_fallbacks, reason) == 0)
    report_.nccl_fallbacks.push_back(reason);
}

}  // namespace yoke::detail
