#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include <yoke/api/exact_sum.hpp>
#include <yoke/api/reducers.hpp>
#include <yoke/detail/data/field_types.hpp>
#include <yoke/detail/job/wide_sum.hpp>

namespace yoke::detail {

template <class Reduce, class Value>
struct StateOf {
  using Type = Value;
};
template <class Reduce, class Value>
  requires requires { typename Reduce::State; }
struct StateOf<Reduce, Value> {
  using Type = typename Reduce::State;
};

template <class Reduce>
concept BuiltInReducer =
    std::same_as<Reduce, Sum> || std::same_as<Reduce, Min> || std::same_as<Reduce, Max> ||
    std::same_as<Reduce, ExactSum> || std::same_as<Reduce, Mean>;

template <class Reduce, class State, class Value>
concept AddsValues =
    requires(Reduce reduce, State& state, const Value& value) { reduce.add(state, value); };

template <class Reduce, class State>
concept Finishes = requires(Reduce reduce, const State& state) {
  requires !std::is_void_v<decltype(reduce.finish(state))>;
};

/// Such as one that changes the state in place, which would otherwise never be called.
template <class Reduce, class State>
concept FinishesWrongly =
    !Finishes<Reduce, State> &&
    (requires { &Reduce::finish; } || requires(Reduce reduce, State& state) { reduce.finish(state); });

template <class Reduce, class State>
concept HasIdentity = requires(Reduce reduce) {
  { reduce.identity() } -> std::convertible_to<State>;
};

template <class Reduce, class State, class Value>
concept Reducer =
    std::is_empty_v<Reduce> && !FinishesWrongly<Reduce, State> &&
    (HasIdentity<Reduce, State> || requires { Reduce::template identity<State>(); }) &&
    requires(Reduce reduce, State& into, const State& from) { reduce.merge(into, from); } &&
    (std::same_as<State, Value> || AddsValues<Reduce, State, Value>);

/// A reducer applied to one type of value, in one uniform shape. A user's `merge` and `add` may
/// change their first argument or return the result. They may be host functions in a job that has
/// no kernels; in any other, ReducerCalls refuses them.
template <class Reduce, class Value>
struct Reduction {
  using State = typename StateOf<Reduce, Value>::Type;
  using Operator = Reduce;

  static constexpr bool valid = Reducer<Reduce, State, Value>;
  /// Whether GPUs merge states with atomic instructions.
  static constexpr bool atomic = BuiltInReducer<Reduce> && std::is_arithmetic_v<Value> &&
                                 (sizeof(Value) == 4 || sizeof(Value) == 8);

  YOKE_CALLS_HOST_CODE
  YOKE_HD static State identity() {
    if constexpr (HasIdentity<Reduce, State>) {
      return Reduce{}.identity();
    } else {
      return Reduce::template identity<State>();
    }
  }

  YOKE_CALLS_HOST_CODE
  YOKE_HD static void merge(State& into, const State& from) {
    if constexpr (std::is_void_v<decltype(Reduce{}.merge(into, from))>) {
      Reduce{}.merge(into, from);
    } else {
      into = Reduce{}.merge(into, from);
    }
  }

  YOKE_CALLS_HOST_CODE
  YOKE_HD static void add(State& into, const Value& value) {
    if constexpr (!AddsValues<Reduce, State, Value>) {
      merge(into, value);
    } else if constexpr (std::is_void_v<decltype(Reduce{}.add(into, value))>) {
      Reduce{}.add(into, value);
    } else {
      into = Reduce{}.add(into, value);
    }
  }

  static auto finish(const State& state) {
    if constexpr (Finishes<Reduce, State>) {
      return Reduce{}.finish(state);
    } else {
      return state;
    }
  }
};

template <SumsWider Value>
struct Reduction<Sum, Value> {
  using State = typename WideSum<Value>::State;
  using Operator = Sum;

  static constexpr bool valid = true;
  static constexpr bool atomic = true;

  YOKE_HD static State identity() { return {}; }
  YOKE_HD static void merge(State& into, const State& from) { into += from; }
  YOKE_HD static void add(State& into, Value value) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): a Value of one byte is a number, with its sign
    into += static_cast<typename WideSum<Value>::Term>(value);
  }
  static Value finish(const State& state) {
    if constexpr (std::integral<State>) {
      return checked_total<Value>(state);
    } else {
      return checked_total(state);
    }
  }
};

template <Real Value>
struct Reduction<ExactSum, Value> {
  using State = ExactSum::State<Value>;
  using Operator = ExactSum;

  static constexpr bool valid = true;
  static constexpr bool atomic = true;

  YOKE_HD static State identity() { return {}; }
  YOKE_HD static void merge(State& into, const State& from) { ExactSum::merge(into, from); }
  YOKE_HD static void add(State& into, Value value) { ExactSum::add(into, value); }
  static Value finish(const State& state) { return checked_total(state); }
};

template <std::integral Value>
struct Reduction<ExactSum, Value> : Reduction<Sum, Value> {};

template <class Value>
  requires std::is_arithmetic_v<Value>
struct Reduction<Mean, Value> {
  /// The sum and the count.
  using State = Tuple<double, std::uint64_t>;
  using Operator = Mean;

  static constexpr bool valid = true;
  static constexpr bool atomic = true;

  YOKE_HD static State identity() { return {0.0, 0}; }
  YOKE_HD static void merge(State& into, const State& from) {
    get<0>(into) += get<0>(from);
    get<1>(into) += get<1>(from);
  }
  YOKE_HD static void add(State& into, Value value) {
    merge(into, {static_cast<double>(value), 1});
  }
  static double finish(const State& state) {
    const auto [sum, count] = state;
    return count > 0 ? sum / static_cast<double>(count) : std::numeric_limits<double>::quiet_NaN();
  }
};

template <class Indices, class Value, class... Fields>
struct FieldwiseReduction;

template <std::size_t... Indices, class Value, class... Fields>
struct FieldwiseReduction<std::index_sequence<Indices...>, Value, Fields...> {
  using State = Tuple<typename Fields::State...>;
  using Operator = Tuple<typename Fields::Operator...>;

  static constexpr bool valid = (Fields::valid && ...);
  static constexpr bool atomic = (Fields::atomic && ...);

  YOKE_HD static State identity() { return {Fields::identity()...}; }
  YOKE_HD static void merge(State& into, const State& from) {
    (Fields::merge(get<Indices>(into), get<Indices>(from)), ...);
  }
  YOKE_HD static void add(State& into, const Value& value) {
    (Fields::add(get<Indices>(into), get<Indices>(value)), ...);
  }
  static auto finish(const State& state) {
    return Tuple<decltype(Fields::finish(get<Indices>(state)))...>(
        Fields::finish(get<Indices>(state))...);
  }
};

template <class... Reducers, class... Values>
  requires(sizeof...(Reducers) == sizeof...(Values))
struct Reduction<Tuple<Reducers...>, Tuple<Values...>>
    : FieldwiseReduction<std::index_sequence_for<Values...>, Tuple<Values...>,
                         Reduction<Reducers, Values>...> {};

template <BuiltInReducer Reduce, class... Values>
struct Reduction<Reduce, Tuple<Values...>>
    : FieldwiseReduction<std::index_sequence_for<Values...>, Tuple<Values...>,
                         Reduction<Reduce, Values>...> {};

template <class Job>
using ReductionOf = Reduction<typename Job::Reduce, typename Job::Value>;

template <class Job>
using StateOfJob = typename ReductionOf<Job>::State;

template <class Job>
concept SumsExactly = std::same_as<typename Job::Reduce, ExactSum> && Real<typename Job::Value>;

template <class Job>
using ReducedOf = decltype(ReductionOf<Job>::finish(std::declval<const StateOfJob<Job>&>()));

/// The state that holds `value` alone.
template <class Reduced, class Value>
YOKE_HD typename Reduced::State state_from(const Value& value) {
  typename Reduced::State state = Reduced::identity();
  Reduced::add(state, value);
  return state;
}

}  // namespace yoke::detail
