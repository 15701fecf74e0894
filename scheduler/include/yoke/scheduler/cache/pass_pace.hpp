#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <utility>

#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// Sets one device's tasks in a pass over cached data beside the same tasks in the pass before.
class PassPace {
 public:
  /// Anything less may be a hiccup.
  static constexpr double slowed_ratio = 1.3;

  /// What makes a task slow. Infinite unless the last pass had just that task.
  double slow_seconds(ItemRange range) const {
    constexpr double noise_seconds = 1e-3;
    const auto last = last_.seconds_by_range.find({range.begin, range.end});
    return last != last_.seconds_by_range.end() ? slowed_ratio * last->second + noise_seconds
                                                : std::numeric_limits<double>::infinity();
  }
  /// In the last pass, with any loading. Zero if the device did no item in it.
  double last_item_seconds() const { return last_.items > 0 ? last_.seconds / last_.items : 0; }
  /// What an item now takes, if two tasks in a row have been slow. Otherwise zero.
  double slowed_item_seconds() const { return current_.slowed_item_seconds; }

  void begin_pass() { current_ = {}; }
  void on_task(ItemRange range, double seconds) {
    const auto items = static_cast<double>(range.size());
    const bool is_slow = seconds > slow_seconds(range);
    if (std::exchange(current_.was_last_slow, is_slow) && is_slow)
      current_.slowed_item_seconds = seconds / items;
    current_.seconds_by_range[{range.begin, range.end}] = seconds;
    current_.items += items;
    current_.seconds += seconds;
  }
  void finish_pass() { last_ = std::exchange(current_, {}); }

 private:
  struct Pass {
    std::map<std::pair<std::uint64_t, std::uint64_t>, double> seconds_by_range;
    double items = 0;
    double seconds = 0;
    bool was_last_slow = false;
    double slowed_item_seconds = 0;
  };

  Pass last_;
  Pass current_;
};

}  // namespace yoke::detail
