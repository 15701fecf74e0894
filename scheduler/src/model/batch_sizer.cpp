#include <algorithm>

#include <yoke/scheduler/model/batch_sizer.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {
namespace {

constexpr double most_growth = 16;
constexpr double fixed_costs_per_batch = 200;
constexpr double longest_seconds = 5;
constexpr double regrowth_after_overflow = 1.05;

}  // namespace

std::uint64_t BatchSizer::next(std::uint64_t items_left) const {
  if (items_left <= items_) return items_left;
  return items_left < 2 * items_ ? (items_left + 1) / 2 : items_;
}

void BatchSizer::observe(std::uint64_t items, std::uint64_t bytes, double seconds) {
  double scale = most_growth;
  if (bytes > 0) {
    scale = std::min(scale, static_cast<double>(limits_.most_bytes) / static_cast<double>(bytes));
  }
  if (seconds > 0) {
    // Where every batch is slow, as over a distant link, smaller ones would only add fixed costs.
    quickest_seconds_ = std::min(quickest_seconds_, seconds);
    const double amortised = std::min(fixed_costs_per_batch * quickest_seconds_, longest_seconds);
    scale = std::min(scale, std::max(limits_.target_seconds, amortised) / seconds);
  }

  double wanted = static_cast<double>(items) * scale;
  // A batch that was small because its task ended is no reason to shrink.
  if (scale >= 1) wanted = std::max(wanted, static_cast<double>(items_));
  fitting_items_ *= regrowth_after_overflow;
  items_ = clamp_items(std::min(wanted, fitting_items_), 1, limits_.most_items);
}

void BatchSizer::overflowed(std::uint64_t items) {
  items_ = std::min(items_, std::max<std::uint64_t>(items / 2, 1));
  fitting_items_ = static_cast<double>(items_);
}

}  // namespace yoke::detail
