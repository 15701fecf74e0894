#include <algorithm>
#include <array>
#include <iterator>
#include <span>

#include <yoke/scheduler/model/item_costs.hpp>

namespace yoke::detail {
namespace {

constexpr std::size_t most_voters = 5;
constexpr std::size_t votes_per_round = 8;
constexpr std::size_t most_votes = 2048;
/// Further off, votes are about other items.
constexpr std::size_t most_votes_read = 24;
/// Keeps every product with a speed or a count finite.
constexpr double most_cost_ratio = 1e12;

}  // namespace

ItemCosts::ItemCosts(std::size_t device_count)
    : voters_(std::clamp<std::size_t>(device_count, 1, most_voters)),
      stride_(std::max<std::size_t>(device_count / votes_per_round, 1)) {}

void ItemCosts::observe(DeviceId device, std::uint64_t position, double cost) {
  // One device alone cannot tell the two apart.
  if (voters_ == 1 || ++skipped_ < stride_) return;
  skipped_ = 0;
  if (votes_.size() == most_votes) votes_.erase(votes_.begin(), votes_.begin() + most_votes / 2);
  const Vote vote{position, device, std::clamp(cost, 1 / most_cost_ratio, most_cost_ratio),
                  at(position)};
  votes_.insert(std::ranges::upper_bound(votes_, position, {}, &Vote::position), vote);
}

double ItemCosts::at(std::uint64_t position) const {
  auto above = std::ranges::lower_bound(votes_, position, {}, &Vote::position);
  auto below = above;
  // The nearest vote of each of the nearest devices, in rising order of cost.
  std::array<const Vote*, most_voters> heard{};
  std::size_t count = 0;
  double believed = 1;
  for (std::size_t read = 0; read < std::min(most_votes_read, votes_.size()) && count < voters_;
       ++read) {
    const bool goes_down = above == votes_.end() ||
                           (below != votes_.begin() &&
                            position - std::prev(below)->position <= above->position - position);
    const Vote& vote = goes_down ? *--below : *above++;
    if (read == 0) believed = vote.believed;
    const auto same_device = [&](const Vote* other) { return other->device == vote.device; };
    if (std::ranges::any_of(std::span(heard).first(count), same_device)) continue;
    std::size_t place = count++;
    for (; place > 0 && heard[place - 1]->cost > vote.cost; --place)
      heard[place] = heard[place - 1];
    heard[place] = &vote;
  }
  if (count < 2) return believed;
  return std::clamp(believed, heard[(count - 1) / 2]->cost, heard[count / 2]->cost);
}

}  // namespace yoke::detail
