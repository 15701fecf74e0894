#include <algorithm>
#include <cmath>

#include <yoke/scheduler/prepare/placer.hpp>

namespace yoke::detail {
namespace {

/// Backlogs can all be empty, so the load of the last items counts too: of about so many, and as
/// much as this share of them would if they were waiting.
constexpr double load_memory = 24;
constexpr double recent_weight = 0.125;
/// A side's line holds up to this many times the bytes of its largest sample.
constexpr double trusted_reach = 4;
/// Trying the costlier way may lose this share of the time, and take one item in so many.
constexpr double trying_share = 0.004;
constexpr std::uint64_t least_items_between_trials = 24;

constexpr PrepareSide other_than(PrepareSide side) {
  return side == PrepareSide::source ? PrepareSide::target : PrepareSide::source;
}

/// They add up to 1.
PrepareLoad prices_for(const PrepareLoad& load) {
  const double sum = load.source + load.link + load.target;
  if (sum <= 0) return {1.0 / 3, 1.0 / 3, 1.0 / 3};
  return {load.source / sum, load.link / sum, load.target / sum};
}

double cost_of(const PrepareLoad& load, const PrepareLoad& prices) {
  return load.source * prices.source + load.link * prices.link + load.target * prices.target;
}

PrepareLoad sum_of(const PrepareLoad& first, double weight, const PrepareLoad& second) {
  return {weight * first.source + second.source, weight * first.link + second.link,
          weight * first.target + second.target};
}

}  // namespace

/// A line through small items may be flat. Far beyond them, time is taken to grow with the bytes,
/// or many large items would follow the first before it had shown what they cost.
double Placer::Side::seconds_for(const PrepareFeatures& item) const {
  const double on_line = seconds.predict(item);
  if (largest[1] <= 0 || item[1] <= trusted_reach * largest[1]) return on_line;
  return std::max(on_line, seconds.predict(largest) * item[1] / largest[1]);
}

void Placer::set_side(PrepareSide side, std::uint32_t threads, double other_seconds) {
  sides_[index_of(side)].threads = threads;
  sides_[index_of(side)].other_seconds = other_seconds;
}

void Placer::on_prepared(PrepareSide side, const PrepareFeatures& items, double seconds,
                         double bytes) {
  Side& it = sides_[index_of(side)];
  it.seconds.observe(items, seconds);
  if (items[1] > it.largest[1]) it.largest = items;
  prepared_bytes_.observe(items, bytes);
}

PrepareLoad Placer::load_of(const PrepareFeatures& item, PrepareSide side) const {
  // A side that has not been measured is taken to be like the other.
  const bool is_measured = sides_[index_of(side)].seconds.samples() > 0;
  const double seconds = sides_[index_of(is_measured ? side : other_than(side))].seconds_for(item);
  const auto load_on = [&](PrepareSide on) {
    const Side& it = sides_[index_of(on)];
    return (it.other_seconds + (on == side ? seconds : 0)) / it.threads;
  };
  const double bytes = side == PrepareSide::source ? prepared_bytes_.predict(item) : item[1];
  return {load_on(PrepareSide::source), link_.seconds_for(bytes), load_on(PrepareSide::target)};
}

Placer::Choice Placer::choose(const PrepareFeatures& item, const PrepareLoad& backlog) {
  const auto doublings = static_cast<std::size_t>(std::log2(item[1] + 1));
  SizeClass& like = classes_[std::min(doublings / 2, classes_.size() - 1)];
  const PrepareLoad prices = prices_for(sum_of(recent_, recent_weight, backlog));
  const std::array loads{load_of(item, PrepareSide::source), load_of(item, PrepareSide::target)};
  const std::array costs{cost_of(loads[0], prices), cost_of(loads[1], prices)};

  PrepareSide side = costs[0] < costs[1] ? PrepareSide::source : PrepareSide::target;
  const double regret = std::abs(costs[0] - costs[1]);
  like.credit += trying_share * costs[index_of(side)];
  if (prepared_bytes_.samples() == 0 || !link_.is_measured()) {
    side = chosen_ % 2 == 0 ? PrepareSide::source : PrepareSide::target;
  } else if (like.since_tried[index_of(other_than(side))] >= least_items_between_trials &&
             like.credit >= regret) {
    like.credit = 0;
    side = other_than(side);
  }

  ++chosen_;
  ++like.since_tried[index_of(other_than(side))];
  like.since_tried[index_of(side)] = 0;
  recent_ = sum_of(recent_, 1 - 1 / load_memory, loads[index_of(side)]);
  return {side, loads[index_of(side)]};
}

std::vector<Placer::Choice> Placer::choose_all(std::span<const PrepareFeatures> items,
                                               PrepareLoad backlog) {
  std::vector<Choice> choices;
  for (const PrepareFeatures& item : items) {
    const auto [side, load] = choices.emplace_back(choose(item, backlog));
    if (side == PrepareSide::source) {
      backlog.source += load.source;
    } else {
      backlog.link += load.link;
      backlog.target += load.target;
    }
  }
  return choices;
}

}  // namespace yoke::detail
