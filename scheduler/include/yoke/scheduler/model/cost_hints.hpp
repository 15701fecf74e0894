#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// What a job says its items cost, scaled so that they average one unit of work.
class CostHints {
 public:
  /// Every item is one unit.
  CostHints() = default;
  /// `cost_of` gives a finite cost of 0 or more, on any scale. It is asked about every item, or of
  /// more than 2^20 about that many, evenly spread.
  CostHints(std::uint64_t items, const std::function<double(std::uint64_t)>& cost_of);

  double work_in(ItemRange range) const;
  /// How many items from `begin` on, in fractions too, add up to `work`.
  double items_in(std::uint64_t begin, double work) const;

  /// Of one item.
  double most_work() const { return most_work_; }
  /// Runs of items that cost the same, from the dearest down. None if every item is one unit.
  std::vector<ItemRange> by_falling_cost() const;

 private:
  double work_before(std::uint64_t position) const;

  std::uint64_t items_ = 0;
  /// Items are taken to cost the same within each bucket of this many.
  std::uint64_t bucket_items_ = 1;
  /// The work before each bucket, and then all of it.
  std::vector<double> work_before_;
  double most_work_ = 1;
};

}  // namespace yoke::detail
