#include <algorithm>
#include <array>

#include <yoke/scheduler/model/fixed_cost.hpp>

namespace yoke::detail {
namespace {

constexpr double least_size_ratio = 3;
/// Noise in a task that is much larger and longer than the least would swamp the fixed cost.
constexpr double tiny_ratio = 2;
/// A smaller part of a task cannot be told from noise.
constexpr double least_share = 0.2;
constexpr std::size_t pairs_remembered = 6;
constexpr std::size_t pairs_to_be_sure = 3;
/// Probes come ever more rarely, unless the last one was a surprise.
constexpr std::uint64_t least_tasks_between_probes = 12;

/// A wide device takes as long over a task as over its dearest item, which a task of a few items
/// will not hold. So its latency shows only in tasks of so many, that differ in size and not in
/// time.
constexpr double least_broad_work = 32;
constexpr double most_narrow_work = 4;
constexpr std::size_t flat_tasks = 3;
constexpr double least_flat_size_ratio = 4;
constexpr double most_flat_time_ratio = 1.6;
constexpr double least_latency_seconds = 0.25;

}  // namespace

void FixedCost::observe(TaskSample task) {
  look_for_latency(task);
  const bool is_first = tasks_++ == 0;
  quickest_ = is_first ? task
                       : TaskSample{std::min(quickest_.work, task.work),
                                    std::min(quickest_.seconds, task.seconds)};
  if (!is_first) {
    const auto [small, large] =
        std::minmax(task, last_, [](TaskSample a, TaskSample b) { return a.work < b.work; });
    if (large.work >= least_size_ratio * small.work) add_pair(small, large);
  }
  last_ = task;
  if (!fitted()) {
    if (seconds_ > task.seconds) seconds_ = 0;
    return;
  }

  std::array<double, pairs_remembered> sorted{};
  for (std::size_t i = 0; i < intercepts_.size(); ++i) {
    sorted[i] = intercepts_[i] = std::min(intercepts_[i], task.seconds);
  }
  // Too high a fixed cost makes every task long and the end ragged, so the fit leans low.
  const auto chosen = sorted.begin() + (std::ssize(intercepts_) - 1) / 3;
  std::nth_element(sorted.begin(), chosen, sorted.begin() + std::ssize(intercepts_));
  seconds_ = *chosen;
}

void FixedCost::look_for_latency(TaskSample task) {
  if (task.work <= most_narrow_work) narrow_seconds_ = std::max(narrow_seconds_, task.seconds);
  if (task.work < least_broad_work) return;
  latency_seconds_ = std::min(latency_seconds_, task.seconds);
  if (broad_tasks_.size() == flat_tasks) broad_tasks_.erase(broad_tasks_.begin());
  broad_tasks_.push_back(task);
  const auto [small, large] = std::ranges::minmax(broad_tasks_, {}, &TaskSample::work);
  const auto [quick, slow] = std::ranges::minmax(broad_tasks_, {}, &TaskSample::seconds);
  const bool is_flat = broad_tasks_.size() == flat_tasks &&
                       large.work >= least_flat_size_ratio * small.work &&
                       slow.seconds <= most_flat_time_ratio * quick.seconds;
  // A narrow device whose speed changes gets such tasks too, but is never that long over a few
  // items.
  const bool is_wide =
      quick.seconds >= least_latency_seconds && 2 * narrow_seconds_ >= quick.seconds;
  if (is_flat && is_wide && latency_seconds_ == 0) latency_seconds_ = quick.seconds;
}

void FixedCost::add_pair(TaskSample small, TaskSample large) {
  ++pairs_;
  tasks_at_last_pair_ = tasks_;
  if (fitted() && small.work > tiny_ratio * quickest_.work &&
      small.seconds > tiny_ratio * quickest_.seconds) {
    return;
  }
  const double slope = std::max(large.seconds - small.seconds, 0.0) / (large.work - small.work);
  const double intercept = std::min(small.seconds - small.work * slope, large.seconds);
  if (intercepts_.size() == pairs_remembered) intercepts_.erase(intercepts_.begin());
  intercepts_.push_back(
      intercept >= least_share * std::min(small.seconds, large.seconds) ? intercept : 0);
}

bool FixedCost::wants_probe() const {
  if (!fitted() || latency_seconds_ > 1.5 * seconds_) return false;
  const bool thin = intercepts_.size() < pairs_to_be_sure && seconds_ > usual_seconds;
  const bool surprised = intercepts_.back() > 2 * std::max(seconds_, usual_seconds);
  const std::uint64_t since = tasks_ - tasks_at_last_pair_;
  if (thin || surprised) return since >= pairs_ / 8;
  return since >= std::max(least_tasks_between_probes, tasks_at_last_pair_);
}

}  // namespace yoke::detail
