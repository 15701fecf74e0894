#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <yoke/scheduler/stage/range_set.hpp>
#include <yoke/scheduler/stage/task.hpp>

namespace yoke::detail {

/// Several batches to a thread, so that all threads leave a task at nearly the same time.
constexpr std::uint64_t batches_per_task(std::uint64_t threads) {
  return threads == 1 ? 1 : 4 * threads;
}

/// The items of a task that are in no batch: those still to be claimed, and those that go back to
/// the master. Batches run side by side, so one that stops early or must run again leaves a gap.
class TaskItems {
 public:
  /// What a recall does with a gap.
  enum class Gaps : std::uint8_t {
    returned,
    /// For rows, whose segment must be one range: all items from the first gap on go back.
    returned_with_later_items,
    /// The device maps the gap itself, as it must for rows if no item may be repeated.
    kept,
  };

  TaskItems(ItemRange task, Gaps gaps) : task_(task), gaps_(gaps), end_(task.end) {
    if (!task.empty()) unclaimed_.push_back(task);
  }

  bool empty() const { return unclaimed_.empty(); }
  /// The lowest items that are unclaimed.
  ItemRange front() const { return unclaimed_.front(); }
  /// Claims those of front() before `end`.
  void claim_until(std::uint64_t end) {
    unclaimed_.front().begin = end;
    if (unclaimed_.front().empty()) unclaimed_.erase(unclaimed_.begin());
  }
  void put_back(ItemRange rest) {
    unclaimed_.insert(std::ranges::lower_bound(unclaimed_, rest.begin, {}, &ItemRange::begin),
                      rest);
    was_put_back_ = true;
  }
  /// The largest batch that cuts the task, or what was put back of it, into so many `pieces`.
  std::uint64_t piece_items(std::uint64_t pieces) const {
    return ((was_put_back_ ? front().size() : task_.size()) - 1) / pieces + 1;
  }

  void recall() {
    for (; !unclaimed_.empty(); unclaimed_.pop_back()) {
      const ItemRange last = unclaimed_.back();
      if (last.end == end_ || gaps_ == Gaps::returned_with_later_items) {
        end_ = std::min(end_, last.begin);
      } else if (gaps_ == Gaps::returned) {
        returned_gaps_.add(last);
      } else {
        return;
      }
    }
  }

  /// Where the items that go back, other than gaps, begin.
  std::uint64_t end() const { return end_; }
  void report(Completion& completion) const {
    completion.returned_items = task_.end - end_;
    completion.returned_gaps = returned_gaps_.ranges();
  }

 private:
  ItemRange task_;
  Gaps gaps_;
  /// In rising order.
  std::vector<ItemRange> unclaimed_;
  bool was_put_back_ = false;
  std::uint64_t end_;
  RangeSet returned_gaps_;
};

}  // namespace yoke::detail
