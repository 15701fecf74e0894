#include "master/transfers/node_group.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace yoke::detail {

NodeGroup::NodeGroup(const NcclSettings& nccl, DevicePool& devices, StageChannel& channel,
                     std::vector<DeviceId> members)
    : nccl_(nccl), devices_(devices), channel_(channel), members_(std::move(members)) {}

std::deque<NodeGroup> NodeGroup::of_cluster(const NcclSettings& nccl, DevicePool& devices,
                                            StageChannel& channel) {
  std::map<std::uint32_t, std::vector<DeviceId>> by_node;
  for (std::uint32_t i = 0; i < devices.size(); ++i) {
    if (devices[DeviceId{i}].info.kind == DeviceKind::cuda)
      by_node[devices.node_of(DeviceId{i})].push_back(DeviceId{i});
  }
  std::deque<NodeGroup> groups;
  for (auto& [node, members] : by_node) {
    if (nccl.enabled && members.size() > 1)
      groups.emplace_back(nccl, devices, channel, std::move(members));
  }
  return groups;
}

std::optional<std::size_t> NodeGroup::member_of(DeviceId device) const {
  const auto found = std::ranges::find(members_, device);
  if (found == members_.end()) return std::nullopt;
  return found - members_.begin();
}

NodeGroup::Round NodeGroup::all(const PeerStep& step) const {
  return [step, count = members_.size()](const Replies&) { return Steps(count, step); };
}

void NodeGroup::run(Exchange exchange) {
  waiting_.push_back(std::move(exchange));
  start_next();
}

void NodeGroup::start_next() {
  while (!exchange_ && !waiting_.empty()) {
    Exchange next = std::move(waiting_.front());
    waiting_.pop_front();
    begin(std::move(next));
  }
}

void NodeGroup::begin(Exchange exchange) {
  exchange_ = std::move(exchange);
  replies_.clear();

  std::set<std::string> cards;
  for (const DeviceId member : members_) {
    const std::string& pci_id = devices_[member].info.pci_id;
    if (!pci_id.empty() && !cards.insert(pci_id).second) {
      bypass(fmt::format("two devices share the GPU at {}", pci_id));
    } else if (devices_.health.is_retired(member)) {
      bypass(devices_.place_of(member) + " was retired");
    }
  }
  if (bypassed()) return end(bypass_reason_);
  if (!is_ready_) {
    const std::deque<Round> start = start_rounds();
    exchange_->rounds.insert(exchange_->rounds.begin(), start.begin(), start.end());
    has_begun_ = true;
  }
  // A member may still be in a task that lost to its backup, and no deadline must run meanwhile.
  if (exchange_->rounds.empty()) return end("");
  exchange_->rounds.push_front(all(RollCall{}));
  if (channel_.is_any_open()) exchange_->rounds.push_front(all(RollCall{.is_tentative = true}));
  next_round();
}

std::deque<NodeGroup::Round> NodeGroup::start_rounds() {
  const auto count = static_cast<std::uint32_t>(members_.size());
  // What is still pending ends the exchange, and a later one asks again.
  const auto unless_pending = [this](Round round) -> Round {
    return [this, round = std::move(round)](const Replies& replies) {
      if (std::ranges::none_of(replies, &PeerReply::is_pending)) return round(replies);
      exchange_->rounds.clear();
      return Steps();
    };
  };
  const Round name = [this](const Replies&) {
    return id_ ? Steps() : Steps{NameGroup{waits_for_start()}};
  };
  const Round join = [this, count](const Replies& named) {
    if (!id_) id_ = named.front().group_id;
    const NcclGroupId id = id_.value_or(NcclGroupId{});
    Steps steps;
    for (std::uint32_t i = 0; i < count; ++i)
      steps.emplace_back(JoinGroup{id, Member{i}, count, waits_for_start()});
    return steps;
  };
  const Round conclude = [this](const Replies&) {
    is_ready_ = true;
    return Steps();
  };
  return {name, unless_pending(join), unless_pending(all(StageCheck{})), all(RunCheck{}), conclude};
}

void NodeGroup::next_round() {
  while (awaited_ == 0) {
    if (exchange_->rounds.empty()) {
      for (const DeviceId member : members_) channel_.ask(member, round_, Resume{});
      return end("");
    }
    const Round round = std::move(exchange_->rounds.front());
    exchange_->rounds.pop_front();
    Steps steps = round(replies_);
    is_calling_roll_ =
        !steps.empty() && steps.front() && std::holds_alternative<RollCall>(*steps.front());
    round_ = channel_.new_round();
    replies_ = Replies(members_.size());
    for (std::size_t member = 0; member < steps.size(); ++member) {
      if (!steps[member]) continue;
      channel_.ask(members_[member], round_, std::move(*steps[member]));
      ++awaited_;
    }
  }
}

void NodeGroup::on(PeerReply reply) {
  if (!exchange_ || reply.round != round_) return;
  const std::size_t member = member_of(reply.device).value();
  if (exchange_->on_reply) exchange_->on_reply(reply);
  if (reply.failure) {
    fail(member, *reply.failure);
  } else {
    replies_[member] = std::move(reply);
    if (--awaited_ == 0) next_round();
  }
  start_next();
}

void NodeGroup::fail(std::size_t member, const Failure& failure) {
  const DeviceId device = members_[member];
  const std::string reason = fmt::format("{} ({})", failure.message, devices_.place_of(device));
  if (failure.retires_device()) {
    devices_.retire(device, failure.message);
    devices_.notify_fault(device, "retiring a device: " + reason);
  }
  // A member that was only busy has not harmed the start.
  if (failure.kind == Failure::Kind::device_unfit && (is_ready_ || is_calling_roll_)) {
    unstage(false);
    return end(reason);
  }
  bypass(reason);
  end(bypass_reason_);
}

void NodeGroup::bypass(const std::string& reason) {
  if (bypassed()) return;
  const Rank rank = devices_[members_.front()].rank;
  bypass_reason_ =
      fmt::format("NCCL is not used on {}: {}", devices_.roster().hosts[index_of(rank)], reason);
  devices_.notify(bypass_reason_);
  if (has_begun_) unstage(true);
}

void NodeGroup::unstage(bool leaves_group) {
  for (const DeviceId member : members_) channel_.ask(member, round_, Unstage{leaves_group});
}

void NodeGroup::end(const std::string& failure) {
  awaited_ = 0;
  const Exchange ended = *std::exchange(exchange_, std::nullopt);
  ended.on_end(std::exchange(replies_, {}), failure);
}

void NodeGroup::cancel(const void* owner) {
  std::erase_if(waiting_, [&](const Exchange& it) { return it.owner == owner; });
  if (!exchange_ || exchange_->owner != owner) return;
  exchange_.reset();
  awaited_ = 0;
  has_begun_ = false;
  id_.reset();
  is_ready_ = false;
  unstage(true);
}

}  // namespace yoke::detail
