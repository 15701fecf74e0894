#include "master/transfers/block_moves.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

namespace yoke::detail {
namespace {

using Replies = NodeGroup::Replies;
using Steps = NodeGroup::Steps;

/// NCCL takes a limited number of calls in a group. The blocks beyond it are read anew.
constexpr std::size_t most_moving_blocks = 512;

Steps expect_offered(const Replies& offered) {
  Steps steps(offered.size());
  for (std::size_t from = 0; from < offered.size(); ++from) {
    for (MovingBlock block : offered[from].blocks) {
      std::optional<PeerStep>& step =
          steps[static_cast<std::size_t>(std::exchange(block.peer, static_cast<Member>(from)))];
      if (!step) step = ExpectBlocks{};
      std::get<ExpectBlocks>(*step).blocks.push_back(std::move(block));
    }
  }
  return steps;
}

void send_offers(Exchanges& exchanges, NodeGroup& group, Steps offers,
                 std::function<void(bool arrived)> then) {
  exchanges.run(group,
                {[offers = std::move(offers)](const Replies&) { return offers; }, expect_offered,
                 group.all(RunStaged{})},
                [then = std::move(then)](const Replies&, bool arrived) { then(arrived); });
}

/// Unset unless `gpu` is the memory of a member.
std::optional<std::size_t> member_with(const DevicePool& devices, const NodeGroup& group,
                                       std::optional<SiteId> gpu) {
  for (std::size_t member = 0; gpu && member < group.members().size(); ++member) {
    if (devices.memory_of(group.members()[member]) == gpu) return member;
  }
  return std::nullopt;
}

/// For a shuffle that was too small, or had too few ranks, to choose homes.
std::vector<Holding> even_holdings(const Exchanges& exchanges, std::uint64_t partitions) {
  std::set<Rank> ranks;
  for (const NodeGroup& group : exchanges.groups()) {
    for (const DeviceId member : group.members()) ranks.insert(exchanges.devices()[member].rank);
  }
  std::vector<Holding> holdings;
  holdings.reserve(ranks.size());
  for (const Rank rank : ranks)
    holdings.push_back(
        {partitions * (holdings.size() + 1) / ranks.size(), static_cast<SiteId>(rank)});
  return holdings;
}

/// Splits each holding among the GPUs of its rank that are in a group, by their memory.
std::vector<Holding> holdings_of_gpus(const Exchanges& exchanges,
                                      const std::vector<Holding>& of_ranks) {
  const DevicePool& devices = exchanges.devices();
  std::vector<Holding> holdings;
  std::uint64_t begin = 0;
  for (const Holding& holding : of_ranks) {
    std::vector<std::pair<DeviceId, double>> bytes_up_to;
    double bytes = 0;
    for (const NodeGroup& group : exchanges.groups()) {
      for (const DeviceId gpu : group.members()) {
        if (static_cast<SiteId>(devices[gpu].rank) == holding.site)
          bytes_up_to.emplace_back(gpu,
                                   bytes += static_cast<double>(devices[gpu].info.memory_bytes));
      }
    }
    const std::uint64_t count = holding.end - begin;
    for (const auto& [gpu, up_to] : bytes_up_to) {
      holdings.push_back(
          {begin + clamp_items(static_cast<double>(count) * (up_to / bytes), 0, count),
           holding.site, devices.memory_of(gpu)});
    }
    if (bytes_up_to.empty()) holdings.push_back(holding);
    begin = holding.end;
  }
  return holdings;
}

/// Adds the runs of `layout` to the offers of the members that kept them. Returns about their size.
std::uint64_t offer_runs(const DevicePool& devices, const NodeGroup& group, const RunLayout& layout,
                         const std::vector<CutRange>& keys, Steps& offers) {
  std::uint64_t bytes = 0;
  for (const RunPlace& run : layout.runs) {
    const std::optional<std::size_t> member = member_with(devices, group, run.gpu);
    if (!member) continue;
    std::optional<PeerStep>& offer = offers[*member];
    if (!offer) offer = OfferRuns{};
    std::vector<OfferRuns::Runs>& datasets = std::get<OfferRuns>(*offer).datasets;
    if (datasets.empty() || datasets.back().dataset != layout.dataset)
      datasets.push_back({layout.dataset, {}, keys});
    datasets.back().runs.push_back(run.id);
    bytes += layout.bytes / layout.runs.size();
  }
  return bytes;
}

}  // namespace

void move_cached_blocks(Exchanges& exchanges, NodeGroup& group, const CachedMoves& moves,
                        const Exchanges::Then& then) {
  Steps offers(group.members().size());
  std::size_t blocks = 0;
  double bytes = 0;
  for (const BlockMove& move : moves.moves) {
    const std::optional<std::size_t> from = group.member_of(move.from);
    const std::optional<std::size_t> to = group.member_of(move.to);
    if (!from || !to || ++blocks > most_moving_blocks) continue;
    std::optional<PeerStep>& offer = offers[*from];
    if (!offer) offer = OfferBlocks{};
    std::get<OfferBlocks>(*offer).blocks.push_back(
        {moves.dataset, move.range, static_cast<Member>(*to)});
    bytes += moves.item_bytes * static_cast<double>(move.range.size());
  }
  if (!exchanges.is_for_nccl(group, static_cast<std::uint64_t>(bytes))) return then();
  send_offers(exchanges, group, std::move(offers), [then](bool) { then(); });
}

void gather_results(Exchanges& exchanges, NodeGroup& group,
                    const std::vector<std::shared_ptr<const ResultPlace>>& results,
                    const Exchanges::Then& then) {
  const DeviceId first_member = group.members().front();
  std::vector<std::shared_ptr<const ResultPlace>> gathered;
  OfferRows offer;
  std::uint64_t bytes = 0;
  for (const std::shared_ptr<const ResultPlace>& result : results) {
    const StoredLayout& layout = result->layout;
    std::uint64_t rows = 0;
    for (std::size_t i = 0; i < layout.parts.size(); ++i) {
      if (member_with(exchanges.devices(), group, layout.parts[i].gpu))
        rows += layout.ends[i] - (i > 0 ? layout.ends[i - 1] : 0);
    }
    if (rows == 0 || result->gathered_by.contains(first_member) ||
        std::ranges::count(gathered, result) > 0)
      continue;
    bytes += layout.resident.bytes / layout.resident.rows * rows;
    gathered.push_back(result);
    offer.results.push_back({describe_stored(layout)});
  }
  if (!exchanges.is_for_nccl(group, bytes, group.members().size() - 1)) return then();
  send_offers(exchanges, group, Steps(group.members().size(), offer), [=](bool arrived) {
    for (const std::shared_ptr<const ResultPlace>& result : gathered) {
      if (arrived) result->gathered_by.insert(first_member);
    }
    then();
  });
}

void exchange_runs(Exchanges& exchanges, const RunLayout& runs, const RunLayout* matched,
                   std::vector<Holding> holdings, std::function<void(std::vector<Holding>)> then) {
  const DevicePool& devices = exchanges.devices();
  const auto divided = std::make_shared<std::vector<Holding>>(holdings_of_gpus(
      exchanges, holdings.empty() ? even_holdings(exchanges, runs.partitions()) : holdings));
  const auto exchange = [&](NodeGroup& group, const Exchanges::Then& done) {
    std::vector<CutRange> keys(group.members().size());
    std::vector<CutRange> matching_keys(keys.size());
    std::vector<Holding*> of_members;
    std::uint64_t begin = 0;
    for (Holding& holding : *divided) {
      const std::uint64_t first = std::exchange(begin, holding.end);
      const std::optional<std::size_t> member = member_with(devices, group, holding.memory);
      if (!member) continue;
      of_members.push_back(&holding);
      keys[*member] = {runs.cuts[first], runs.cuts[holding.end]};
      if (first < holding.end) matching_keys[*member] = keys[*member].whole_keys();
    }
    Steps offers(keys.size());
    std::uint64_t bytes = offer_runs(devices, group, runs, keys, offers);
    if (matched != nullptr) bytes += offer_runs(devices, group, *matched, matching_keys, offers);

    const auto conclude = [divided, of_members, done](bool arrived) {
      for (Holding* holding : of_members) {
        if (!arrived) holding->memory.reset();
      }
      done();
    };
    if (!exchanges.is_for_nccl(group, bytes)) return conclude(false);
    send_offers(exchanges, group, std::move(offers), conclude);
  };
  exchanges.on_every_node(
      exchange, [divided, holdings = std::move(holdings), then = std::move(then)] {
        then(std::ranges::any_of(*divided, [](const Holding& it) { return it.memory.has_value(); })
                 ? *divided
                 : holdings);
      });
}

}  // namespace yoke::detail
