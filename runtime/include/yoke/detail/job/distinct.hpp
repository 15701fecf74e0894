#pragma once

// The two jobs of Cluster::count_distinct. Both reduce by key, and so run on GPUs.

#include <cstdint>

#include <yoke/api/reducers.hpp>
#include <yoke/detail/data/field_types.hpp>

namespace yoke::detail {

template <class Item>
struct Distinct {
  using Key = Item;
  using Value = std::uint32_t;
  using Reduce = Max;

  YOKE_HD void map(const Item& item, auto& emit) const { emit(item, Value{0}); }
};

template <class Item>
struct CountDistinct {
  using Key = std::tuple_element_t<0, Item>;
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(const Tuple<Item, std::uint32_t>& distinct, auto& emit) const {
    emit(get<0>(get<0>(distinct)), Value{1});
  }
};

template <class Item>
constexpr bool check_distinct() {
  constexpr bool valid = is_tuple<Item> && column_count<Item> > 1 && KeyField<Item>;
  static_assert(valid,
                "yoke: count_distinct needs yoke::Tuples of a key and one or more values, none of "
                "which has padding");
  return valid;
}

}  // namespace yoke::detail
