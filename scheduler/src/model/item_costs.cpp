#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include <yoke/scheduler/model/item_costs.hpp>

namespace yoke::detail {
namespace {

constexpr std::size_t most_voters = 5;
constexpr std::size_t votes_per_round = 8;
constexpr std::size_t most_votes = 2048;
/// Keeps every product with a speed or a count finite.
constexpr double most_cost_ratio = 1e12;

}  // namespace

ItemCosts::ItemCosts(std::size_t device_count)
    : voters_(std::clamp<std::size_t>(device_count, 1, most_voters)),
      stride_(std::max<std::size_t>(device_count / votes_per_round, 1)) {}

void ItemCosts::observe(std::uint64_t position, double cost) {
  // One device alone cannot tell the two apart.
  if (voters_ == 1 || ++skipped_ < stride_) return;
  skipped_ = 0;
  if (votes_.size() == most_votes) votes_.erase(votes_.begin(), votes_.begin() + most_votes / 2);
  votes_.insert(std::ranges::upper_bound(votes_, position, {}, &Vote::position),
                {position, std::clamp(cost, 1 / most_cost_ratio, most_cost_ratio)});
}

double ItemCosts::at(std::uint64_t position) const {
  auto above = std::ranges::lower_bound(votes_, position, {}, &Vote::position);
  auto below = above;
  std::array<double, most_voters> costs{};
  for (std::size_t i = 0; i < voters_; ++i) {
    const bool has_above = above != votes_.end();
    const bool has_below = below != votes_.begin();
    double cost = 1;
    if (has_below &&
        (!has_above || position - std::prev(below)->position <= above->position - position)) {
      cost = (--below)->cost;
    } else if (has_above) {
      cost = (above++)->cost;
    }
    std::size_t place = i;
    for (; place > 0 && costs[place - 1] > cost; --place) costs[place] = costs[place - 1];
    costs[place] = cost;
  }
  return std::sqrt(costs[(voters_ - 1) / 2] * costs[voters_ / 2]);
}

}  // namespace yoke::detail
