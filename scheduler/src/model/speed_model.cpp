#include <algorithm>
#include <cmath>

#include <yoke/scheduler/model/speed_model.hpp>

namespace yoke::detail {
namespace {

/// What each earlier task still counts for when another is observed.
constexpr double decay = 0.6;
constexpr double error_decay = 0.85;
constexpr double clock_resolution_seconds = 1e-7;
/// Tasks that are nearly all fixed cost show only a lower bound on speed. Believe no more than
/// this many times the throughput that was really seen.
constexpr double most_unseen_speed = 20;
/// Noise in a task that took much longer than the quickest would swamp the fixed cost.
constexpr double quick_ratio = 2;
constexpr double least_size_ratio = 3;
constexpr std::size_t most_intercepts = 7;
/// A smaller part of the quickest task cannot be told from noise.
constexpr double least_fixed_share = 0.2;
/// A task is an outlier if it is off by 25%, and by this many usual errors.
constexpr double least_outlier_error = 0.223;
constexpr double usual_errors_per_outlier = 3;

}  // namespace

SpeedModel::SpeedModel(SpeedProfile guess) {
  if (!std::isnormal(guess.items_per_second) || guess.items_per_second < 0) return;
  speed_ = std::clamp(guess.items_per_second, 1e-9, 1e18);
  if (guess.fixed_seconds > 0) fixed_seconds_ = std::min(guess.fixed_seconds, 1e9);
}

void SpeedModel::observe(double work, double seconds) {
  if (work <= 0) return;
  const Sample sample{work, std::max(seconds, clock_resolution_seconds)};
  quickest_seconds_ = measured() ? std::min(quickest_seconds_, sample.seconds) : sample.seconds;
  fit_fixed_cost(sample);
  fit_speed(sample);
  ++samples_;
  largest_work_ = std::max(largest_work_, work);
  longest_seconds_ = std::max(longest_seconds_, sample.seconds);
  last_ = sample;
}

void SpeedModel::fit_fixed_cost(Sample sample) {
  // Two tasks in a row met much the same device and much the same items.
  const auto [small, large] =
      std::minmax(sample, last_, [](Sample a, Sample b) { return a.work < b.work; });
  if (measured() && large.work >= least_size_ratio * small.work &&
      intercepts_.size() < most_intercepts &&
      (!knows_fixed_cost() || small.seconds <= quick_ratio * quickest_seconds_)) {
    const double slope = (large.seconds - small.seconds) / (large.work - small.work);
    const double intercept = small.seconds - small.work * slope;
    intercepts_.insert(std::ranges::upper_bound(intercepts_, intercept), intercept);
  }
  if (!knows_fixed_cost()) {
    // A guess holds only as far as it leaves the tasks some time for their work.
    if (fixed_seconds_ > quickest_seconds_) fixed_seconds_ = 0;
    return;
  }
  // Too high a fixed cost makes every task long and the end ragged, so the fit leans low.
  const double fit = std::min(intercepts_[(intercepts_.size() - 1) / 3], quickest_seconds_);
  fixed_seconds_ = fit >= least_fixed_share * quickest_seconds_ ? fit : 0;
}

void SpeedModel::fit_speed(Sample sample) {
  double kept = decay;
  if (samples_ >= 2 && sample.work <= 2 * largest_work_) {
    const double error = std::log(sample.seconds / seconds_for(sample.work));
    const double limit = std::max(least_outlier_error, usual_errors_per_outlier * usual_error_);
    const bool repeats = error * outlier_error_ > 0;
    usual_error_ =
        error_decay * usual_error_ + (1 - error_decay) * std::min(std::abs(error), limit);
    outlier_error_ = 0;
    if (std::abs(error) > limit) {
      if (!repeats) {
        outlier_error_ = error;
        return;
      }
      kept = 0;
    }
  } else {
    // While tasks grow, each says more than all before it.
    kept = 0;
    outlier_error_ = 0;
  }
  recent_ = {recent_.work * kept + sample.work, recent_.seconds * kept + sample.seconds};
  recent_tasks_ = recent_tasks_ * kept + 1;
  speed_ =
      speed_from(recent_.work / recent_tasks_, recent_.seconds / recent_tasks_, fixed_seconds_);
}

double SpeedModel::speed_from(double work, double seconds, double fixed_seconds) {
  return work / std::max(seconds - fixed_seconds, seconds / most_unseen_speed);
}

double SpeedModel::cautious_speed() const {
  if (outlier_error_ <= 0) return speed_;
  return std::min(speed_, speed_from(last_.work, last_.seconds, fixed_seconds_));
}

bool SpeedModel::shows_speed(double seconds) const {
  return samples_ >= 2 && seconds > 3 * fixed_seconds_ && seconds > clock_resolution_seconds;
}

}  // namespace yoke::detail
