#pragma once

#include <cstdint>
#include <vector>

namespace yoke::detail {

/// What a job costs a device, as far as an earlier stage showed.
struct SpeedProfile {
  double items_per_second = 0;
  double fixed_seconds = 0;
};

/// Learns `seconds = fixed + work / speed` for one job on one device. Work is counted in items of
/// usual cost.
///
/// The fixed cost comes from the first, quick tasks, and the speed from the last few. One task that
/// is far off is set aside; a second that is off in the same way shows that the device has changed.
class SpeedModel {
 public:
  SpeedModel() = default;
  /// Believes `guess` until the first task ends, unless it is no speed at all.
  explicit SpeedModel(SpeedProfile guess);

  void observe(double work, double seconds);

  /// The speed that one task shows.
  static double speed_from(double work, double seconds, double fixed_seconds);

  /// Tasks observed.
  std::uint64_t samples() const { return samples_; }
  bool measured() const { return samples_ > 0; }
  /// Measured or guessed.
  bool known() const { return speed_ > 0; }
  double largest_work() const { return largest_work_; }
  double longest_seconds() const { return longest_seconds_; }
  double last_seconds() const { return last_.seconds; }
  double quickest_seconds() const { return quickest_seconds_; }
  /// Whether tasks of different enough sizes have been seen to tell the fixed cost from the speed.
  bool knows_fixed_cost() const { return !intercepts_.empty(); }
  /// Whether a change of speed between two tasks could still explain it.
  bool doubts_fixed_cost() const { return knows_fixed_cost() && intercepts_.size() < 3; }
  double fixed_seconds() const { return fixed_seconds_; }
  /// Zero until known.
  double speed() const { return speed_; }
  /// The lower of that and the speed of a task that has just been set aside.
  double cautious_speed() const;
  /// Whether a task of `seconds` says more of the speed than of the fixed cost.
  bool shows_speed(double seconds) const;

  /// Zero until known.
  double seconds_for(double work) const { return known() ? fixed_seconds_ + work / speed_ : 0; }

 private:
  struct Sample {
    double work = 0;
    double seconds = 0;
  };

  void fit_fixed_cost(Sample sample);
  void fit_speed(Sample sample);

  std::uint64_t samples_ = 0;
  double largest_work_ = 0;
  double longest_seconds_ = 0;
  double quickest_seconds_ = 0;
  Sample last_;
  /// Of the lines through pairs of quick tasks, in rising order.
  std::vector<double> intercepts_;
  double fixed_seconds_ = 0;

  /// Sums that favour the latest tasks.
  Sample recent_;
  double recent_tasks_ = 0;
  double speed_ = 0;
  /// The usual error of a prediction, and that of a task just set aside: logarithms of the ratio of
  /// real to predicted time.
  double usual_error_ = 0;
  double outlier_error_ = 0;
};

}  // namespace yoke::detail
