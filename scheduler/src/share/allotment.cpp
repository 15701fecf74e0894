#include "allotment.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

namespace yoke::detail {
namespace {

constexpr std::size_t nobody = std::numeric_limits<std::size_t>::max();
/// A change of hands costs time, so a device counts for this much more to the job that has it.
constexpr double value_of_staying = 1.05;
constexpr int most_trading_rounds = 8;

class Auction {
 public:
  explicit Auction(const Market& market)
      : market_(market),
        seated_(market.devices.size()),
        counts_(market.bidders.size()),
        earlier_(market.devices.size(), nobody),
        vacant_(static_cast<std::size_t>(std::ranges::count(market.available, true))) {}

  /// Notes whose devices would have to be taken from a job that is likely to get some.
  void note_earlier_holders(std::span<const Bid> bids) {
    std::vector<bool> seen(market_.bidders.size());
    std::uint64_t asked = 0;
    for (auto bid = bids.begin(); bid != bids.end() && asked < vacant_; ++bid) {
      if (seen[bid->bidder]) continue;
      seen[bid->bidder] = true;
      const Bidder& bidder = market_.bidders[bid->bidder];
      asked += bidder.claim->most_devices;
      for (const DeviceId device : *bidder.had) earlier_[index_of(device)] = bid->bidder;
    }
  }

  void take(const Bid& bid) {
    const Bidder& bidder = market_.bidders[bid.bidder];
    if ((vacant_ == 0 && !bidder.is_small) || is_full(bid.bidder)) return;
    std::vector<std::tuple<int, double, std::size_t>> choices;
    for (std::size_t device = 0; device < seated_.size(); ++device) {
      if ((!bid.model || market_.devices[device].model == *bid.model) &&
          has_seat(bid.bidder, device) && wants(bid.bidder, device)) {
        choices.emplace_back(upheaval(bid.bidder, device), -value(bid.bidder, device), device);
      }
    }
    std::ranges::sort(choices);
    for (const auto& choice : choices) {
      if (!is_full(bid.bidder)) seat(bid.bidder, std::get<2>(choice));
    }
  }

  /// Returns whether any devices were traded.
  bool trade() {
    const std::vector<std::size_t> offers = one_of_each_kind();
    bool traded = false;
    for (const std::size_t device : offers) {
      std::size_t best = device;
      double best_gain = 1e-9;
      for (const std::size_t other : offers) {
        if (const double gain = gain_of_trade(device, other); gain > best_gain)
          std::tie(best, best_gain) = std::pair(other, gain);
      }
      seated_[device].swap(seated_[best]);
      traded |= best != device;
    }
    return traded;
  }

  /// Those of `bidder`'s earlier devices that are still free.
  void keep(std::size_t bidder) {
    for (const DeviceId device : *market_.bidders[bidder].had) fill(bidder, index_of(device));
  }
  void fill_up(std::size_t bidder) {
    for (std::size_t device = 0; vacant_ > 0 && device < seated_.size(); ++device)
      fill(bidder, device);
  }

  bool has_none(std::size_t bidder) const { return counts_[bidder] == 0; }
  Allotment result() && { return std::move(seated_); }

 private:
  bool is_full(std::size_t bidder) const {
    return counts_[bidder] >= market_.bidders[bidder].claim->most_devices;
  }
  bool had(std::size_t bidder, std::size_t device) const {
    return market_.bidders[bidder].had->contains(static_cast<DeviceId>(device));
  }
  bool wants(std::size_t bidder, std::size_t device) const {
    const StageScheduler* stage = market_.bidders[bidder].stage;
    return stage != nullptr && stage->has_work_for(static_cast<DeviceId>(device));
  }
  int priority(std::size_t bidder) const { return market_.bidders[bidder].claim->priority; }
  double value(std::size_t bidder, std::size_t device) const {
    return market_.bidders[bidder].values[index_of(market_.devices[device].model)] *
           (had(bidder, device) ? value_of_staying : 1);
  }

  /// Rises with what taking the device would disturb.
  int upheaval(std::size_t bidder, std::size_t device) const {
    if (!seated_[device].empty()) return 3;
    if (had(bidder, device)) return 0;
    return earlier_[device] == nobody ? 1 : 2;
  }

  bool has_seat(std::size_t bidder, std::size_t device) const {
    if (!market_.available[device]) return false;
    if (seated_[device].empty()) return true;
    const Bidder& newcomer = market_.bidders[bidder];
    const SharedDevice& shared = market_.devices[device];
    if (!newcomer.is_small || seated_[device].size() >= shared.seats) return false;
    auto bytes = static_cast<double>(newcomer.claim->memory_bytes.value_or(0));
    for (const std::size_t other : seated_[device]) {
      const Bidder& neighbour = market_.bidders[other];
      if (!neighbour.is_small || priority(other) != priority(bidder)) return false;
      bytes += static_cast<double>(neighbour.claim->memory_bytes.value_or(0));
    }
    return bytes <= static_cast<double>(shared.memory_bytes);
  }

  void seat(std::size_t bidder, std::size_t device) {
    if (seated_[device].empty()) --vacant_;
    seated_[device].push_back(bidder);
    ++counts_[bidder];
  }

  void fill(std::size_t bidder, std::size_t device) {
    const StageScheduler* stage = market_.bidders[bidder].stage;
    if (market_.available[device] && seated_[device].empty() && !is_full(bidder) &&
        (stage == nullptr || stage->view().devices[device].usable))
      seat(bidder, device);
  }

  std::size_t owner(std::size_t device) const {
    return seated_[device].empty() ? nobody : seated_[device].front();
  }

  /// Devices that are alike in model, owner and past offer the same trades.
  std::vector<std::size_t> one_of_each_kind() const {
    std::map<std::tuple<ModelId, std::size_t, std::size_t>, std::size_t> kinds;
    for (std::size_t device = 0; device < seated_.size(); ++device) {
      if (market_.available[device] && seated_[device].size() < 2)
        kinds.try_emplace({market_.devices[device].model, owner(device), earlier_[device]}, device);
    }
    std::vector<std::size_t> offers;
    offers.reserve(kinds.size());
    for (const auto& [kind, device] : kinds) offers.push_back(device);
    return offers;
  }

  double gain_of_trade(std::size_t device, std::size_t other) const {
    const std::size_t first = owner(device);
    const std::size_t second = owner(other);
    if (first == nobody || first == second) return 0;
    double gain = value(first, other) - value(first, device);
    if (second != nobody && priority(second) > priority(first)) return 0;
    if (second != nobody && priority(second) == priority(first))
      gain += value(second, device) - value(second, other);
    return gain > 0 && wants(first, other) && (second == nobody || wants(second, device)) ? gain
                                                                                          : 0;
  }

  const Market& market_;
  Allotment seated_;
  /// By bidder.
  std::vector<std::uint32_t> counts_;
  /// By DeviceId.
  std::vector<std::size_t> earlier_;
  std::size_t vacant_;
};

}  // namespace

Allotment allot_by_bids(const Market& market, std::span<const Bid> bids) {
  Auction auction(market);
  auction.note_earlier_holders(bids);
  for (const Bid& bid : bids) auction.take(bid);
  for (int round = 0; round < most_trading_rounds && auction.trade(); ++round) {
  }
  for (std::size_t bidder = 0; bidder < market.bidders.size(); ++bidder) auction.keep(bidder);
  // A cached pass that waits for a device may lose patience, and then needs another.
  for (const Bid& bid : bids) {
    if (auction.has_none(bid.bidder)) auction.fill_up(bid.bidder);
  }
  return std::move(auction).result();
}

Allotment allot_to_keep(const Market& market) {
  Auction auction(market);
  for (std::size_t bidder = 0; bidder < market.bidders.size(); ++bidder) auction.keep(bidder);
  for (std::size_t bidder = 0; bidder < market.bidders.size(); ++bidder) auction.fill_up(bidder);
  return std::move(auction).result();
}

}  // namespace yoke::detail
