#include "cluster/messaging/messenger.hpp"

#include <algorithm>
#include <utility>

#include <yoke/comm/route.hpp>

#include "base/archive.hpp"

namespace yoke::detail {
namespace {

enum class Delivery : std::uint8_t { direct, broadcast, multicast };

/// A message starts with its type and its Delivery. A multicast's hops follow, and then the
/// content.
SharedBytes to_bytes(const AnyMessage& message, Delivery delivery,
                     const std::vector<Hop>& hops = {}) {
  ArchiveWriter writer;
  writer.write(static_cast<std::uint8_t>(message.index()));
  writer.write(delivery);
  if (delivery == Delivery::multicast) writer.write(hops);
  std::visit([&](const auto& content) { writer.write(content); }, message);
  return std::make_shared<const Bytes>(std::move(writer.bytes));
}

}  // namespace

Encoded encode(const AnyMessage& message) { return {to_bytes(message, Delivery::direct)}; }

void Messenger::pass(Rank to, const SharedBytes& bytes) {
  if (is_lost(to)) return;
  if (to != rank()) peers_.insert(to);
  transport_.send(to, bytes);
}

void Messenger::send(Rank to, const Encoded& message) {
  if (!is_lost(to)) count(rank(), to, message.bytes->size());
  pass(to, message.bytes);
}

void Messenger::send(Heartbeat heartbeat) {
  const Encoded encoded = encode(heartbeat);
  for (const Rank peer : peers_) transport_.send(peer, encoded.bytes);
}

void Messenger::give_up_on(Rank rank) {
  lost_.insert(rank);
  peers_.erase(rank);
  transport_.give_up_on(rank);
}

void Messenger::broadcast(const AnyMessage& message) {
  if (!lost_.empty()) {
    const Encoded encoded = encode(message);
    for (std::uint32_t to = 0; to < rank_count(); ++to) send(Rank{to}, encoded);
    return;
  }
  const SharedBytes bytes = to_bytes(message, Delivery::broadcast);
  for (std::uint32_t parent = 0; parent < rank_count(); ++parent) {
    for (const Rank child : broadcast_children(Rank{parent}, rank_count())) {
      count(Rank{parent}, child, bytes->size());
    }
  }
  transport_.send(master_rank, bytes);
}

void Messenger::multicast(std::vector<Rank> targets, const AnyMessage& message) {
  std::erase_if(targets, [&](Rank target) { return is_lost(target); });
  if (targets.empty()) return;
  std::vector<Hop> hops = route_by_node(targets, nodes_);
  if (targets.front() == master_rank) hops.push_back({master_rank, master_rank});
  const SharedBytes bytes = to_bytes(message, Delivery::multicast, hops);
  for (const Hop hop : hops) {
    count(hop.from, hop.to, bytes->size());
    if (hop.from == master_rank) pass(hop.to, bytes);
  }
}

std::optional<Received> Messenger::poll() {
  const std::optional<Message> arrived = transport_.poll();
  if (!arrived) return std::nullopt;
  if (arrived->from != rank()) peers_.insert(arrived->from);
  ArchiveReader reader(*arrived->bytes);
  const auto type = reader.read<std::uint8_t>();
  const auto delivery = reader.read<Delivery>();
  if (delivery == Delivery::broadcast) {
    for (const Rank child : broadcast_children(rank(), rank_count())) pass(child, arrived->bytes);
  } else if (delivery == Delivery::multicast) {
    for (const Hop hop : reader.read<std::vector<Hop>>()) {
      if (hop.from == rank() && hop.from != master_rank) pass(hop.to, arrived->bytes);
    }
  }
  Received received{arrived->from, {}};
  reader.alternative(type, received.message);
  if (delivery != Delivery::direct || std::holds_alternative<Heartbeat>(received.message))
    return received;
  if (rank() == master_rank) {
    count(arrived->from, master_rank, arrived->bytes->size());
  } else if (arrived->from != master_rank) {
    received_[arrived->from] += arrived->bytes->size();
  }
  return received;
}

void Messenger::count(Rank from, Rank to, std::uint64_t bytes, std::uint64_t messages) {
  if (nodes_.empty() || from == to) return;
  traffic_.messages += messages;
  const bool in_node = nodes_[index_of(from)] == nodes_[index_of(to)];
  (in_node ? traffic_.bytes_in_node : traffic_.bytes_between_nodes) += bytes;
}

std::vector<BytesFrom> Messenger::take_received() {
  std::vector<BytesFrom> all;
  for (const auto& [from, bytes] : std::exchange(received_, {})) all.push_back({from, bytes});
  return all;
}

}  // namespace yoke::detail
