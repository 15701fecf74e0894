#include <algorithm>
#include <numeric>
#include <span>

#include <yoke/scheduler/model/item_times.hpp>

namespace yoke::detail {

void ItemTimes::observe(const LongBatch& batch) {
  if (items_ > most_items) return;
  // An item that is in no long batch took less than a long one.
  seconds_.resize(items_, static_cast<float>(long_item_seconds / 2));
  std::ranges::fill(std::span(seconds_).subspan(batch.range.begin, batch.range.size()),
                    static_cast<float>(batch.seconds / static_cast<double>(batch.range.size())));
}

std::vector<float> ItemTimes::uneven_seconds() const {
  constexpr double least_ratio = 1.5;
  // Less is the pause of a busy host, or a first call that loads something.
  constexpr double least_seconds = 5 * long_item_seconds;
  if (seconds_.empty()) return {};
  const double mean =
      std::accumulate(seconds_.begin(), seconds_.end(), 0.0) / static_cast<double>(items_);
  const bool is_uneven = std::ranges::max(seconds_) > std::max(least_ratio * mean, least_seconds);
  return is_uneven ? seconds_ : std::vector<float>();
}

}  // namespace yoke::detail
