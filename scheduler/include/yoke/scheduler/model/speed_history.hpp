#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace yoke::detail {

/// Of the logarithms of some samples, in which one that is far dearer than the rest weighs little.
struct LogMoments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  static LogMoments of(double sample) {
    const double log = std::log(sample);
    return {1, log, log * log};
  }
  void operator+=(const LogMoments& more) {
    count += more.count;
    sum += more.sum;
    squares += more.squares;
  }
  double mean() const { return sum / count; }
  /// The sum of the squared distances from the mean.
  double scatter() const { return count > 0 ? std::max(squares - sum * mean(), 0.0) : 0; }
};

/// A device's speed over a stage, in a few spans. It is for the report; no decision rests on it.
class SpeedHistory {
 public:
  struct Span {
    double from_seconds = 0;
    double items = 0;
    /// Less the fixed costs.
    double seconds = 0;
    /// Of the seconds for an item, in each long batch or else in each task.
    LogMoments paces{};
    /// Whether it ends in a task that another device finished first.
    bool was_overtaken = false;
    /// Of one task.
    double longest_seconds = seconds;

    double items_per_second() const { return items / seconds; }
  };

  /// A task with `seconds` above 0, later than all before.
  void add(Span task);

  const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
};

}  // namespace yoke::detail
