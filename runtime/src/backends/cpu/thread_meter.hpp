#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include <yoke/scheduler/device/task_queue.hpp>

#include "base/clock.hpp"

namespace yoke::detail {

/// Counts a CPU device's busy threads over time, and says when the master is to hear of idle ones.
class ThreadMeter {
 public:
  /// In any stage.
  std::uint32_t busy() const { return busy_; }
  void begin_step() {
    add_up(Clock::now());
    ++busy_;
  }
  void end_step() {
    add_up(Clock::now());
    --busy_;
    has_news_ = true;
  }

  /// Summed over the threads, since the last call.
  double take_busy_seconds(TimePoint now) {
    add_up(now);
    return std::exchange(busy_seconds_, 0);
  }

  /// For a thread that finds no work. Nothing if no step has ended since forget_vacancy().
  std::optional<TimePoint> vacancy_due() {
    if (std::exchange(has_news_, false) && !vacancy_due_)
      vacancy_due_ = seconds_after(Clock::now(), vacancy_delay_seconds);
    return vacancy_due_;
  }
  bool awaits_vacancy() const { return vacancy_due_.has_value(); }
  void forget_vacancy() {
    vacancy_due_.reset();
    has_news_ = false;
  }

 private:
  void add_up(TimePoint now) {
    busy_seconds_ += busy_ * seconds_between(std::exchange(counted_until_, now), now);
  }

  std::uint32_t busy_ = 0;
  double busy_seconds_ = 0;
  TimePoint counted_until_;
  bool has_news_ = false;
  std::optional<TimePoint> vacancy_due_;
};

}  // namespace yoke::detail
