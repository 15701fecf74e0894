// The policies: which job goes first, and when each will therefore end.

#include <algorithm>
#include <cmath>
#include <tuple>

#include <yoke/scheduler/share/share_scheduler.hpp>

#include "allotment.hpp"
#include "finish_forecast.hpp"

namespace yoke::detail {
namespace {

/// Under `shortest`, each second since a job came counts as this much less to do. So only jobs that
/// come within its length over this can pass it.
constexpr double ageing = 0.05;
/// A job with less than this left spends much of it waiting for messages and launches.
constexpr double small_seconds = 0.05;
/// Draws a job to a model that it has not run on, until it has been timed there.
constexpr double value_of_unknown = 100;

/// Plans are renewed this often at least. A turn under `fair` is also many times what it loses.
constexpr double least_turn_seconds = 0.02;
constexpr double switches_per_turn = 10;

// Under `fair`, in the service of one turn: how far a job may run ahead on the model that suits it
// best, and fall behind for want of work. Both are bounded, so the weights hold over time.
constexpr double most_lead_turns = 2;
constexpr double most_lag_turns = 6;
/// Differences in the logarithm of relative speed that count for nothing, and in full.
constexpr double least_advantage = 0.05;
constexpr double full_advantage = 0.5;

double lead_turns(double value, double worth) {
  const double advantage = std::log(value / worth);
  const double counted =
      std::clamp((std::abs(advantage) - least_advantage) / full_advantage, 0., 1.);
  return std::copysign(most_lead_turns * counted, advantage);
}

std::vector<double> relative_speeds(std::vector<double> speeds,
                                    std::span<const SharedDevice> devices) {
  double sum = 0;
  double count = 0;
  for (const SharedDevice& device : devices) {
    const double speed = speeds[index_of(device.model)];
    sum += speed;
    count += speed > 0 ? 1 : 0;
  }
  for (double& speed : speeds) speed = speed > 0 ? speed * count / sum : value_of_unknown;
  return speeds;
}

}  // namespace

double ShareScheduler::rank_of(const Job& job) const {
  if (policy_ == SharePolicy::fair) {
    // As of the middle of the turn, or a light job would always be most of a turn ahead.
    const double turn = turn_seconds_ * static_cast<double>(devices_.size());
    return job.service_at_turn + turn / 2 / job.claim.weight;
  }
  if (policy_ == SharePolicy::fifo) return 0;
  // Its first times may be from the slowest model.
  return (job.is_being_timed ? 0 : job.seconds_alone) + ageing * job.arrived;
}

double ShareScheduler::turn_service() const {
  double least_weight = never;
  for (const auto& [id, job] : jobs_) least_weight = std::min(least_weight, job.claim.weight);
  return std::max(turn_seconds_, least_turn_seconds) * static_cast<double>(devices_.size()) /
         least_weight;
}

/// A job that follows another from the same driver must not start afresh, or a row of short jobs
/// would always go first.
double ShareScheduler::starting_service() const {
  if (policy_ != SharePolicy::fair) return 0;
  double least = never;
  for (const auto& [id, job] : jobs_) least = job.paused ? least : std::min(least, job.service);
  if (std::isinf(least)) return last_service_;
  return std::clamp(last_service_, least, least + turn_service());
}

void ShareScheduler::begin_turn(double now) {
  turn_seconds_ = least_turn_seconds;
  next_turn_ = now + turn_seconds_;
  if (policy_ != SharePolicy::fair) return;
  // By priority: the least service of a job that is short of devices, or else the most of any.
  std::map<int, std::pair<double, double>> marks;
  for (const auto& [id, job] : jobs_) {
    if (job.stage == nullptr || job.paused) continue;
    auto& [least, most] = marks.try_emplace(job.claim.priority, never, -never).first->second;
    most = std::max(most, job.service);
    if (job.allotted.size() < job.width && job.stage->has_work_for_all())
      least = std::min(least, job.service);
    if (!job.held.empty())
      turn_seconds_ =
          std::max(turn_seconds_, switches_per_turn * std::ranges::min(job.switch_seconds));
  }
  next_turn_ = now + turn_seconds_;
  const double most_lag = most_lag_turns * turn_service();
  for (auto& [id, job] : jobs_) {
    if (const auto mark = marks.find(job.claim.priority); mark != marks.end())
      job.service =
          std::max(job.service, std::min(mark->second.first, mark->second.second) - most_lag);
    job.service_at_turn = job.service;
  }
}

void ShareScheduler::weigh_models(const std::vector<Bidder>& bidders) {
  for (std::size_t model = 0; model < worth_.size(); ++model) {
    double sum = 0;
    double count = 0;
    for (const Bidder& bidder : bidders) {
      if (bidder.values[model] == value_of_unknown) continue;
      sum += bidder.values[model];
      ++count;
    }
    worth_[model] = count > 0 ? sum / count : 1;
  }
}

Allotment ShareScheduler::allot(Market& market, double now) {
  if (now >= next_turn_ || std::isinf(next_turn_)) begin_turn(now);
  const bool keeps = policy_ == SharePolicy::fifo;
  std::vector<double> ranks;
  for (const auto& [id, job] : jobs_) {
    if (job.paused || (job.stage == nullptr && !keeps)) continue;
    Bidder& bidder = market.bidders.emplace_back(Bidder{id, &job.claim, job.stage, &job.allotted});
    if (keeps) continue;
    bidder.values = relative_speeds(job.speeds, devices_);
    bidder.is_small = job.claim.memory_bytes && job.seconds_alone < small_seconds;
    ranks.push_back(rank_of(job));
  }
  if (keeps) {
    std::ranges::stable_sort(market.bidders, std::greater{},
                             [](const Bidder& bidder) { return bidder.claim->priority; });
    return allot_to_keep(market);
  }

  std::vector<std::tuple<std::int64_t, double, std::size_t, std::optional<ModelId>>> order;
  const bool is_fair = policy_ == SharePolicy::fair;
  if (is_fair) weigh_models(market.bidders);
  const double turn = is_fair ? turn_service() : 0;
  for (std::size_t i = 0; i < market.bidders.size(); ++i) {
    const Bidder& bidder = market.bidders[i];
    const Job& job = jobs_.at(bidder.id);
    const std::int64_t tier = job.is_asked_about && (!job.is_timed || job.is_being_timed)
                                  ? std::numeric_limits<std::int64_t>::min()
                                  : -std::int64_t{job.claim.priority};
    if (!is_fair) order.emplace_back(tier, ranks[i], i, std::nullopt);
    for (std::uint32_t model = 0; is_fair && model < worth_.size(); ++model) {
      const double lead = turn * lead_turns(bidder.values[model], worth_[model]);
      order.emplace_back(tier, ranks[i] - lead, i, ModelId{model});
    }
  }
  std::ranges::sort(order);
  std::vector<Bid> bids;
  bids.reserve(order.size());
  for (const auto& [tier, rank, bidder, model] : order) bids.push_back({bidder, model});
  return allot_by_bids(market, bids);
}

std::optional<double> ShareScheduler::seconds_left(ClaimId wanted) {
  std::vector<std::tuple<std::int64_t, double, ClaimId>> order;
  for (auto& [id, job] : jobs_) {
    refresh(job);
    if (job.stage == nullptr || job.paused || !job.is_timed) continue;
    order.emplace_back(-std::int64_t{job.claim.priority}, rank_of(job), id);
  }
  std::ranges::sort(order);
  std::vector<Contender> contenders;
  std::optional<std::size_t> place;
  for (const auto& [tier, rank, id] : order) {
    const Job& job = jobs_.at(id);
    if (id == wanted) place = contenders.size();
    contenders.push_back({job.claim.priority, policy_ == SharePolicy::fair ? job.claim.weight : 0,
                          job.seconds_alone, static_cast<double>(job.width)});
  }
  const Job& job = jobs_.at(wanted);
  if (!place || job.is_being_timed) return std::nullopt;
  // Under `fifo` it stays on the devices that it got, whether they are its best or not.
  if (policy_ == SharePolicy::fifo && job.stage->view().total_speed > 0)
    return job.stage->work_left() / job.stage->view().total_speed;
  return forecast_finish(std::move(contenders), *place,
                         static_cast<double>(std::ranges::count(retired_, false)));
}

}  // namespace yoke::detail
