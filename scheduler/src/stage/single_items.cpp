#include <algorithm>
#include <utility>

#include <yoke/scheduler/stage/single_items.hpp>

namespace yoke::detail {
namespace {

/// A device holds about two tasks, of an item or more for each thread. With so many items to go for
/// each thread, those end well before the stage.
constexpr double single_items_per_thread = 8;

bool is_worth_a_task(const StageView& stage, const DeviceView& device, double work,
                     double pending_work) {
  if (stage.item_length == ItemLength::always_long) return true;
  const double seconds = device.serial_seconds(work);
  const bool has_idled = std::ranges::any_of(
      device.queue, [](const QueuedTask& queued) { return queued.started.has_value(); });
  const bool may_be_long = !device.speed.measured() &&
                           (has_idled || (!device.speed.known() &&
                                          stage.item_length == ItemLength::long_until_measured));
  if (seconds < long_item_seconds && !may_be_long) return false;
  return single_items_per_thread * work * static_cast<double>(stage.threads) >= pending_work ||
         single_items_per_thread * seconds >= stage.end - stage.now;
}

}  // namespace

std::optional<ItemRange> SingleItems::next_for(const StageView& stage, const DeviceView& device,
                                               const PendingItems& pending, ItemRange next) {
  double pending_work = 0;
  pending.for_each_site([&](std::uint64_t, double work) { pending_work += work; });
  const CostHints& hints = *stage.hints;
  const std::uint64_t items = device.thread_items();
  if (!is_worth_a_task(stage, device, hints.most_work() * static_cast<double>(items), pending_work))
    return std::nullopt;
  if (hints.most_work() > 1) next = dearest(hints, pending);
  next.end = next.begin + std::min(items, next.size());
  const double work = hints.work_in({next.begin, next.begin + 1}) * static_cast<double>(items);
  return is_worth_a_task(stage, device, work, pending_work) ? std::optional(next) : std::nullopt;
}

ItemRange SingleItems::dearest(const CostHints& hints, const PendingItems& pending) {
  if (by_falling_cost_.empty()) by_falling_cost_ = hints.by_falling_cost();
  if (std::exchange(additions_, pending.additions()) != pending.additions()) place_ = 0;
  for (;; ++place_) {
    const ItemRange found = pending.first_in(by_falling_cost_.at(place_));
    if (!found.empty()) return found;
  }
}

}  // namespace yoke::detail
