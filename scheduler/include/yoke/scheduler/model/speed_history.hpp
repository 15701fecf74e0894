#pragma once

#include <vector>

namespace yoke::detail {

/// A device's speed over a stage, in a few spans. It is for the report; no decision rests on it.
class SpeedHistory {
 public:
  struct Span {
    double from_seconds = 0;
    double items = 0;
    /// Less the fixed costs.
    double seconds = 0;

    double items_per_second() const { return items / seconds; }
  };

  /// A task with `seconds` above 0, later than all before.
  void add(Span task);

  const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
};

}  // namespace yoke::detail
