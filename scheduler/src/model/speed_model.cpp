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
/// A task is an outlier if it is off by 25%, and by this many usual errors.
constexpr double least_outlier_error = 0.223;
constexpr double usual_errors_per_outlier = 3;

}  // namespace

SpeedModel::SpeedModel(SpeedProfile guess) {
  if (!std::isnormal(guess.items_per_second) || guess.items_per_second < 0) return;
  speed_ = std::clamp(guess.items_per_second, 1e-9, 1e18);
  if (guess.fixed_seconds > 0) fixed_ = FixedCost(std::min(guess.fixed_seconds, 1e9));
}

void SpeedModel::observe(double work, double seconds) {
  if (work <= 0) return;
  const TaskSample sample{work, std::max(seconds, clock_resolution_seconds)};
  fixed_.observe(sample);
  fit_speed(sample);
  note(sample);
}

void SpeedModel::observe_items(TaskSample sample, double items, double remembered_items) {
  if (sample.work <= 0) return;
  sample.seconds = std::max(sample.seconds, clock_resolution_seconds);
  const double kept = std::max(1 - items / remembered_items, decay);
  recent_ = {recent_.work * kept + sample.work, recent_.seconds * kept + sample.seconds};
  recent_tasks_ = recent_tasks_ * kept + 1;
  recent_items_ = recent_items_ * kept + items;
  speed_ = recent_.work / recent_.seconds;
  outlier_error_ = 0;
  note(sample);
}

void SpeedModel::note(TaskSample sample) {
  ++samples_;
  largest_work_ = std::max(largest_work_, sample.work);
  longest_seconds_ = std::max(longest_seconds_, sample.seconds);
  last_ = sample;
}

void SpeedModel::fit_speed(TaskSample sample) {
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
      speed_from(recent_.work / recent_tasks_, recent_.seconds / recent_tasks_, fixed_seconds());
}

double SpeedModel::speed_from(double work, double seconds, double fixed_seconds) {
  return work / std::max(seconds - fixed_seconds, seconds / most_unseen_speed);
}

double SpeedModel::cautious_speed() const {
  if (outlier_error_ <= 0) return speed_;
  return std::min(speed_, speed_from(last_.work, last_.seconds, fixed_seconds()));
}

double SpeedModel::throughput() const {
  return known() && largest_work_ > 0 ? largest_work_ / seconds_for(largest_work_) : speed_;
}

bool SpeedModel::shows_speed(double seconds) const {
  return samples_ >= 2 && seconds > 3 * fixed_seconds() && seconds > clock_resolution_seconds;
}

}  // namespace yoke::detail
