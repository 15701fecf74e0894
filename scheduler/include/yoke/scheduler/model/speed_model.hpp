#pragma once

#include <cstdint>

#include <yoke/scheduler/model/fixed_cost.hpp>

namespace yoke::detail {

/// What a job costs a device, as far as an earlier stage showed.
struct SpeedProfile {
  double items_per_second = 0;
  double fixed_seconds = 0;
};

/// Learns `seconds = fixed + work / speed` for one job on one device. Work is counted in items of
/// usual cost.
///
/// The speed comes from the last few tasks. One task that
/// is far off is set aside; a second that is off in the same way shows that the device has changed.
class SpeedModel {
 public:
  SpeedModel() = default;
  /// Believes `guess` until the first task ends, unless it is no speed at all.
  explicit SpeedModel(SpeedProfile guess);

  void observe(double work, double seconds);
  /// For a task whose time is that of its `items`, which may be very uneven. The speed is the mean
  /// over about the last `remembered_items`.
  void observe_items(TaskSample sample, double items, double remembered_items);

  /// The speed that one task shows.
  static double speed_from(double work, double seconds, double fixed_seconds);

  /// Tasks observed.
  std::uint64_t samples() const { return samples_; }
  /// How many items stand behind the speed, as far as observe_items() knows.
  double recent_items() const { return recent_items_; }
  bool measured() const { return samples_ > 0; }
  /// Measured or guessed.
  bool known() const { return speed_ > 0; }
  double largest_work() const { return largest_work_; }
  double longest_seconds() const { return longest_seconds_; }
  double last_seconds() const { return last_.seconds; }
  const FixedCost& fixed() const { return fixed_; }
  double fixed_seconds() const { return fixed_.seconds(); }
  /// Zero until known.
  double speed() const { return speed_; }
  /// The lower of that and the speed of a task that has just been set aside.
  double cautious_speed() const;
  /// Work a second in the largest task so far, with its fixed cost. Until a task has taken much
  /// longer than that cost, speed() can be far above anything that the device has done.
  double throughput() const;
  /// Whether a task of `seconds` says more of the speed than of the fixed cost.
  bool shows_speed(double seconds) const;

  /// Zero until known.
  double seconds_for(double work) const { return known() ? fixed_seconds() + work / speed_ : 0; }

 private:
  void fit_speed(TaskSample sample);
  void note(TaskSample sample);

  std::uint64_t samples_ = 0;
  double largest_work_ = 0;
  double longest_seconds_ = 0;
  TaskSample last_;
  FixedCost fixed_;

  /// Sums that favour the latest tasks.
  TaskSample recent_;
  double recent_tasks_ = 0;
  double recent_items_ = 0;
  double speed_ = 0;
  /// The usual error of a prediction, and that of a task just set aside: logarithms of the ratio of
  /// real to predicted time.
  double usual_error_ = 0;
  double outlier_error_ = 0;
};

}  // namespace yoke::detail
