#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace yoke::detail {

struct TaskSample {
  double work = 0;
  double seconds = 0;
};

/// Learns what a task costs a device before it does any work. The evidence is pairs of tasks in a
/// row, one tiny and one larger, since those met much the same device and much the same items.
class FixedCost {
 public:
  /// A fit can miss a fixed cost of up to this beside costly items, and need not find it.
  static constexpr double usual_seconds = 200e-6;

  /// Believes `guess_seconds` until tasks show otherwise.
  explicit FixedCost(double guess_seconds = 0) : seconds_(guess_seconds) {}

  void observe(TaskSample task);

  double seconds() const { return std::max(seconds_, latency_seconds_); }
  double quickest_seconds() const { return quickest_.seconds; }
  bool fitted() const { return !intercepts_.empty(); }
  /// Whether it is time for a task of a very different size: the evidence is thin or old.
  bool wants_probe() const;

 private:
  void look_for_latency(TaskSample task);
  void add_pair(TaskSample small, TaskSample large);

  double seconds_;
  std::uint64_t tasks_ = 0;
  /// When a probe was last answered, usefully or not.
  std::uint64_t tasks_at_last_pair_ = 0;
  std::uint64_t pairs_ = 0;
  TaskSample last_;
  /// The least work, and the least time, of any task.
  TaskSample quickest_;
  /// Of the lines through the latest pairs, oldest first.
  std::vector<double> intercepts_;
  /// The last few tasks of many items, and the time that they all took whatever their size, or 0.
  std::vector<TaskSample> broad_tasks_;
  double latency_seconds_ = 0;
  /// The longest task of a few items.
  double narrow_seconds_ = 0;
};

}  // namespace yoke::detail
