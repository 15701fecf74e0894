#include <algorithm>
#include <cmath>

#include <yoke/scheduler/cache/balancer.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {
namespace {

constexpr std::size_t passes_remembered = 7;
/// Two passes in a row that are this far from the ones before show that a device has changed.
constexpr double changed_ratio = 1.15;
/// One pass shows it if most of its tasks are this far off, and that adds up to more than noise.
constexpr double plainly_changed_ratio = 1.3;
constexpr double plainly_changed_seconds = 5e-3;
/// Fewer loaded items than this share say little about what loading costs.
constexpr double least_loaded_share = 0.05;
constexpr double least_move_gain_share = 0.005;
constexpr std::uint64_t most_passes_to_wait = 64;
constexpr double least_step = 1.0 / 8;
constexpr double least_item_seconds = 1e-15;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

bool has_changed(const std::deque<double>& samples) {
  if (samples.size() < 3) return false;
  const double before = median({samples.begin(), samples.end() - 2});
  const auto [low, high] = std::minmax(samples.back(), samples[samples.size() - 2]);
  return low > before * changed_ratio || high < before / changed_ratio;
}

bool has_plainly_changed(const std::deque<double>& samples, const PassCost& pass) {
  if (samples.size() < 3 || pass.usual_item_seconds == 0) return false;
  const double before = median({samples.begin(), samples.end() - 1});
  const auto [low, high] = std::minmax(samples.back(), pass.usual_item_seconds);
  return (low > before * plainly_changed_ratio || high < before / plainly_changed_ratio) &&
         std::abs(samples.back() - before) * static_cast<double>(pass.items) >
             plainly_changed_seconds;
}

}  // namespace

void CacheBalancer::observe(std::span<const PassCost> pass) {
  ++passes_since_move_;
  for (std::size_t i = 0; i < pass.size(); ++i) {
    const PassCost& cost = pass[i];
    if (cost.items == 0) continue;
    History& device = devices_[i];
    const auto items = static_cast<double>(cost.items);
    const auto loaded = static_cast<double>(cost.cache.loaded_items);
    device.room_items = cost.cache.room_items;
    if (loaded >= least_loaded_share * items) {
      device.load_seconds = cost.cache.loading_seconds / loaded;
    }
    std::deque<double>& samples = device.item_seconds;
    samples.push_back(
        std::max((cost.seconds - cost.cache.loading_seconds) / items, least_item_seconds));
    if (samples.size() > passes_remembered) samples.pop_front();
    if (passes_since_move_ > 2 && has_plainly_changed(samples, cost)) {
      samples.assign(2, cost.usual_item_seconds);
    } else if (has_changed(samples)) {
      samples.erase(samples.begin(), samples.end() - 2);
    } else {
      continue;
    }
    // Just after a move, what changed is more likely the device's items than the device.
    if (passes_since_move_ > 2) {
      passes_to_wait_ = 0;
      step_ = 1;
      for (History& any : devices_) any.last_change = 0;
    }
  }
}

double CacheBalancer::item_seconds(std::size_t device) const {
  const std::deque<double>& samples = devices_[device].item_seconds;
  if (samples.empty()) return 0;
  return samples.size() <= 2 ? samples.back() : median({samples.begin(), samples.end()});
}

std::optional<std::vector<std::uint64_t>> CacheBalancer::rebalance(
    std::span<const std::uint64_t> held, const std::vector<bool>& takes_part) {
  std::vector<bool> trades(held.size());
  std::vector<double> shares(held.size());
  std::uint64_t items = 0;
  for (std::size_t i = 0; i < held.size(); ++i) {
    trades[i] = takes_part[i] && !devices_[i].item_seconds.empty();
    if (!trades[i]) continue;
    shares[i] = static_cast<double>(held[i]);
    items += held[i];
  }
  if (items == 0) return std::nullopt;

  const std::vector<double> best = best_shares(static_cast<double>(items), trades);
  const auto gain = [&](std::optional<std::size_t> passes_ago) {
    return pass_seconds(shares, trades, passes_ago) - pass_seconds(best, trades, passes_ago);
  };
  if (gain({}) < least_move_gain_share * pass_seconds(shares, trades, {}) || gain(0) <= 0 ||
      gain(1) <= 0) {
    lost_seconds_ /= 2;
    return std::nullopt;
  }
  lost_seconds_ += gain({});

  double move_seconds = 0;
  double agreement = 0;
  for (std::size_t i = 0; i < held.size(); ++i) {
    move_seconds = std::max(move_seconds, (best[i] - shares[i]) * devices_[i].load_seconds);
    agreement += (best[i] - shares[i]) * devices_[i].last_change;
  }
  if (lost_seconds_ < move_seconds || passes_since_move_ < passes_to_wait_) return std::nullopt;

  if (agreement < 0) step_ = std::max(step_ / 2, least_step);
  passes_to_wait_ = std::clamp<std::uint64_t>(2 * passes_to_wait_, 2, most_passes_to_wait);
  passes_since_move_ = 0;
  lost_seconds_ = 0;
  for (std::size_t i = 0; i < held.size(); ++i) {
    shares[i] += devices_[i].last_change = step_ * (best[i] - shares[i]);
  }
  std::vector<std::uint64_t> whole = apportion(items, shares);
  for (std::size_t i = 0; i < held.size(); ++i) {
    if (!trades[i]) whole[i] = held[i];
  }
  return whole;
}

std::vector<double> CacheBalancer::best_shares(double items,
                                               const std::vector<bool>& trades) const {
  std::vector<double> costs(devices_.size());
  double high = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    costs[i] = item_seconds(i);
    if (trades[i]) high = std::min(high, items * (costs[i] + devices_[i].load_seconds));
  }
  // Halves the interval that holds the time at which all devices end together.
  std::vector<double> shares(devices_.size());
  double low = 0;
  for (int round = 0; round < 50; ++round) {
    const double seconds = (low + high) / 2;
    double total = 0;
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      if (!trades[i]) continue;
      const double kept = std::min(seconds / costs[i], static_cast<double>(devices_[i].room_items));
      const double seconds_left = std::max(seconds - kept * costs[i], 0.0);
      total += shares[i] = kept + seconds_left / (costs[i] + devices_[i].load_seconds);
    }
    (total < items ? low : high) = seconds;
  }
  return shares;
}

double CacheBalancer::pass_seconds(std::span<const double> shares, const std::vector<bool>& trades,
                                   std::optional<std::size_t> passes_ago) const {
  double longest = 0;
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    if (!trades[i]) continue;
    const History& device = devices_[i];
    const std::size_t latest = device.item_seconds.size() - 1;
    const double cost =
        passes_ago ? device.item_seconds[latest - std::min(*passes_ago, latest)] : item_seconds(i);
    const double beyond_room = std::max(shares[i] - static_cast<double>(device.room_items), 0.0);
    longest = std::max(longest, shares[i] * cost + beyond_room * device.load_seconds);
  }
  return longest;
}

}  // namespace yoke::detail
