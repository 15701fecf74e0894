#include <algorithm>
#include <cstddef>

#include <yoke/scheduler/model/speed_history.hpp>

namespace yoke::detail {
namespace {

constexpr std::size_t most_spans = 12;
constexpr double same_speed_ratio = 1.1;

using Span = SpeedHistory::Span;

double speed_ratio(const Span& a, const Span& b) {
  const double ratio = a.items_per_second() / b.items_per_second();
  return std::max(ratio, 1 / ratio);
}

/// About the time that is put down to the wrong speed if the two become one.
double merging_error(const Span& a, const Span& b) {
  return std::min(a.seconds, b.seconds) * (1 - 1 / speed_ratio(a, b));
}

}  // namespace

void SpeedHistory::add(Span task) {
  spans_.push_back(task);
  if (spans_.size() == 1) return;
  std::size_t first = spans_.size() - 2;
  if (speed_ratio(spans_[first], task) > same_speed_ratio) {
    if (spans_.size() <= most_spans) return;
    // The newest span is short only because it has just begun.
    first = 0;
    for (std::size_t i = 1; i + 2 < spans_.size(); ++i) {
      if (merging_error(spans_[i], spans_[i + 1]) < merging_error(spans_[first], spans_[first + 1]))
        first = i;
    }
  }
  spans_[first].items += spans_[first + 1].items;
  spans_[first].seconds += spans_[first + 1].seconds;
  spans_[first].longest_seconds =
      std::max(spans_[first].longest_seconds, spans_[first + 1].longest_seconds);
  spans_[first].paces += spans_[first + 1].paces;
  spans_[first].was_overtaken = spans_[first + 1].was_overtaken;
  spans_.erase(spans_.begin() + static_cast<std::ptrdiff_t>(first) + 1);
}

}  // namespace yoke::detail
