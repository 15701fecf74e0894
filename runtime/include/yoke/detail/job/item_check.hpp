#pragma once

// Checks a job against its input, and names both types where `map` takes another item.

#include <type_traits>

#include <yoke/detail/job/grouping.hpp>

namespace yoke::detail {

template <class Class, class Result, class Item, class... Rest>
std::remove_cvref_t<Item> item_parameter(Result (Class::*)(Item, Rest...) const);

/// The type of the first parameter of `map`, or void if that is a template or there are several.
template <class Job, class... Sides>
auto item_taken() {
  using Emit = Emitter<Job, CpuSinkFor<Job>>;
  if constexpr (is_grouping<Job>) {
    return item_taken<typename Job::Grouped, Sides...>();
  } else if constexpr (requires { item_parameter(&Job::template map<Emit>); }) {
    return std::type_identity<decltype(item_parameter(&Job::template map<Emit>))>{};
  } else if constexpr (requires { item_parameter(&Job::template map<Emit, SideView<Sides>...>); }) {
    return std::type_identity<decltype(item_parameter(
        &Job::template map<Emit, SideView<Sides>...>))>{};
  } else {
    return std::type_identity<void>{};
  }
}

/// Compilers print the arguments of a template whose assertion fails.
template <class Job, class InputHas, class MapTakes>
constexpr bool refuse_item() {
  static_assert(sizeof(Job) == 0,
                "yoke: the job's map takes another type of item (MapTakes) than its input has "
                "(InputHas)");
  return false;
}

template <class Job, class Item, class... Sides>
constexpr bool check_job() {
  constexpr BrokenRule rule = broken_rule<Job, Item, Sides...>();
  if constexpr (rule != BrokenRule::map_signature) {
    return explain<rule>();
  } else {
    using Taken = typename decltype(item_taken<Job, Sides...>())::type;
    if constexpr (std::is_void_v<Taken> || std::is_convertible_v<Item, Taken>) {
      return explain<rule>();
    } else {
      return refuse_item<Job, Item, Taken>();
    }
  }
}

}  // namespace yoke::detail
