#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// Some of a stage's items.
class RangeSet {
 public:
  /// It may overlap what is there.
  void add(ItemRange range);
  /// Adds all of the first `items` that lie outside `kept`.
  void add_all_but(ItemRange kept, std::uint64_t items);

  bool empty() const { return ends_.empty(); }
  std::uint64_t count() const;
  /// In rising order. None overlaps or touches another.
  std::vector<ItemRange> ranges() const;

 private:
  /// By begin.
  std::map<std::uint64_t, std::uint64_t> ends_;
};

}  // namespace yoke::detail
