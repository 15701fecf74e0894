#pragma once

// What makes a struct a job, and which form it has.

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <yoke/api/annotations.hpp>
#include <yoke/api/batch.hpp>
#include <yoke/api/needs.hpp>
#include <yoke/detail/job/job_type.hpp>
#include <yoke/detail/job/reduction.hpp>

namespace yoke::detail {

template <class Job>
concept HasValue = requires { typename Job::Value; };
template <class Job>
concept HasReduce = requires { typename Job::Reduce; };
template <class Job>
concept HasKey = requires { typename Job::Key; };
template <class Job>
concept HasKeyCount = requires(Job& job) { job.key_count(); };
template <class Job>
concept HasRows = requires(Job& job) { job.row_width(); };

template <class Job>
inline constexpr JobForm form_of = !HasReduce<Job>    ? JobForm::transform
                                   : HasKeyCount<Job> ? JobForm::dense
                                   : HasKey<Job>      ? JobForm::keyed
                                                      : JobForm::value;

/// How side data with items of type `T` reaches `map`.
template <class T>
using SideView = std::conditional_t<Plain<T>, Span<T>, Rows<T>>;

template <class T>
SideView<T> side_view(const RowsView& side) {
  if constexpr (Plain<T>) {
    return {reinterpret_cast<const T*>(side.columns->data), side.rows};
  } else {
    return Rows<T>(side);
  }
}

struct ItemPlace;
template <class Job, class Sink, class Place = ItemPlace>
class Emitter;
template <class Job, JobForm = form_of<Job>>
class CpuSinkFor;

template <class Job, class Item, class... Sides>
concept Maps =
    requires(const Job& job, Item item, Emitter<Job, CpuSinkFor<Job>>& emit,
             const SideView<Sides>&... side) { job.map(static_cast<Item&&>(item), emit, side...); };

/// Converts to any integer type, and to nothing else.
struct AnyInteger {
  template <std::integral Integer>
  operator Integer() const;
};
template <class T>
struct Only {
  template <std::same_as<T> Same>
  operator Same() const;
};

/// The braces keep a `map` that takes `auto` from matching.
template <class Job, class Argument, class... Sides>
concept MapsBraced = requires(const Job& job, Argument item, Emitter<Job, CpuSinkFor<Job>>& emit,
                              const SideView<Sides>&... side) { job.map({item}, emit, side...); };

template <class Job, class Item, class... Sides>
concept MapsFractionsAsIntegers =
    std::floating_point<Item> && MapsBraced<Job, AnyInteger, Sides...> &&
    !MapsBraced<Job, Only<Item>, Sides...> && !Maps<Job, Only<void*>, Sides...>;

template <class Job>
class BatchEmitter;
template <class Job>
class GpuBatchEmitter;

template <class Job, class Device, class... Sides>
concept SetsUp = requires(const Job& job, const Device& device, const SideView<Sides>&... side) {
  requires !std::is_void_v<decltype(job.setup(device, side...))>;
};

template <class Job, class Device, class... Sides>
using SetupResult = decltype(std::declval<const Job&>().setup(
    std::declval<const Device&>(), std::declval<const SideView<Sides>&>()...));

/// A `setup` that may decline a device returns a std::optional of its state.
template <class State>
State& state_in(State& result) {
  return result;
}
template <class State>
State& state_in(std::optional<State>& result) {
  return *result;
}

template <class Job, class Device, class Batch, class Emit, class... Sides>
constexpr bool maps_batches() {
  if constexpr (SetsUp<Job, Device, Sides...>) {
    return requires(const Job& job, Batch& batch, Emit& emit,
                    SetupResult<Job, Device, Sides...>& result, const SideView<Sides>&... side) {
      job.map_batch(batch, emit, state_in(result), side...);
    };
  } else {
    return requires(const Job& job, Batch& batch, Emit& emit, const SideView<Sides>&... side) {
      job.map_batch(batch, emit, side...);
    };
  }
}

template <class Job, class Item, class... Sides>
concept MapsCpuBatches =
    maps_batches<Job, CpuDevice, CpuBatch<Item>, BatchEmitter<Job>, Sides...>();
template <class Job, class Item, class... Sides>
concept MapsGpuBatches =
    maps_batches<Job, GpuDevice, GpuBatch<Item>, GpuBatchEmitter<Job>, Sides...>();

template <class Job>
concept HasNeeds = requires(const Job& job) {
  { job.needs() } -> std::convertible_to<Needs>;
};
template <class Job>
inline constexpr bool always_host_only =
    requires { requires std::bool_constant<Job::needs().host_only>::value; };

template <class Job>
concept ConstDenseShape = requires(const Job& job) {
  { job.key_count() } -> std::integral;
} && (!HasRows<Job> || requires(const Job& job) {
                            { job.row_width() } -> std::integral;
                          });

enum class BrokenRule : std::uint8_t {
  none,
  plain_job,
  has_value,
  value_type,
  span_in_top_k,
  map_signature,
  integer_parameter,
  needs_reduce,
  reducer,
  plain_state,
  key_type,
  dense_shape,
  needs_signature,
  unused_setup,
  group_signature,
  link_form,
  link_map,
  link_prepare,
};

template <class T, std::size_t K>
constexpr bool keeps_spans(const TopK<T, K>*) {
  return shows_pointer<T>();
}
constexpr bool keeps_spans(const void*) { return false; }
template <class... Reducers>
constexpr bool keeps_spans(const Tuple<Reducers...>*) {
  return (keeps_spans(static_cast<const Reducers*>(nullptr)) || ...);
}

template <class Job>
concept KeepsSpansInTopK = keeps_spans(static_cast<const typename Job::Reduce*>(nullptr));

template <class Job>
constexpr BrokenRule broken_reduce_rule() {
  if constexpr (!ReductionOf<Job>::valid) {
    return BrokenRule::reducer;
  } else if constexpr (!Plain<StateOfJob<Job>> || !Plain<ReducedOf<Job>> ||
                       alignof(StateOfJob<Job>) > 16) {
    return BrokenRule::plain_state;
  } else if constexpr (HasKeyCount<Job> || HasRows<Job>) {
    return ConstDenseShape<Job> ? BrokenRule::none : BrokenRule::dense_shape;
  } else if constexpr (HasKey<Job>) {
    return KeyField<typename Job::Key> ? BrokenRule::none : BrokenRule::key_type;
  } else {
    return BrokenRule::none;
  }
}

template <class Job>
constexpr BrokenRule broken_type_rule() {
  if constexpr (!Plain<Job>) {
    return BrokenRule::plain_job;
  } else if constexpr (!HasValue<Job>) {
    return BrokenRule::has_value;
  } else if constexpr (!HasNeeds<Job> && requires(Job& job) { job.needs(); }) {
    return BrokenRule::needs_signature;
  } else if constexpr (KeepsSpansInTopK<Job>) {
    return BrokenRule::span_in_top_k;
  } else if constexpr (!Field<typename Job::Value>) {
    return BrokenRule::value_type;
  } else if constexpr (HasReduce<Job>) {
    return broken_reduce_rule<Job>();
  } else {
    return HasKey<Job> || HasKeyCount<Job> ? BrokenRule::needs_reduce : BrokenRule::none;
  }
}

template <class Job, class Item, class... Sides>
constexpr BrokenRule broken_rule() {
  if constexpr (broken_type_rule<Job>() != BrokenRule::none) {
    return broken_type_rule<Job>();
  } else {
    constexpr bool cpu_batches = MapsCpuBatches<Job, Item, Sides...>;
    constexpr bool gpu_batches = MapsGpuBatches<Job, Item, Sides...>;
    // Without kernels, a job's GPU overload is usually left out and its `setup` not.
    if ((SetsUp<Job, CpuDevice, Sides...> && !cpu_batches) ||
        (YOKE_BUILDS_KERNELS && SetsUp<Job, GpuDevice, Sides...> && !gpu_batches)) {
      return BrokenRule::unused_setup;
    }
    if (MapsFractionsAsIntegers<Job, Item, Sides...>) return BrokenRule::integer_parameter;
    const bool maps = cpu_batches || gpu_batches || Maps<Job, Item, Sides...>;
    return maps ? BrokenRule::none : BrokenRule::map_signature;
  }
}

/// Gives one line of explanation for the first rule that is broken.
template <BrokenRule Rule>
constexpr bool explain() {
  using enum BrokenRule;
  static_assert(Rule != plain_job,
                "yoke: a job must be trivially copyable and hold no pointers; pass arrays as side "
                "data");
  static_assert(Rule != has_value, "yoke: a job needs 'using Value = ...;'");
  static_assert(Rule != value_type,
                "yoke: Value must be trivially copyable with no pointers, a yoke::Span of such, or "
                "a yoke::Tuple of those");
  static_assert(
      Rule != span_in_top_k,
      "yoke: TopK cannot keep Text or a Span, which point into a batch that does not last; "
      "use cluster.top(data, count, key), which can, or copy the text into a char array "
      "in your value");
  static_assert(
      Rule != link_form,
      "yoke: each job of a chain but the last must be a transform, with no Key or Reduce");
  static_assert(Rule != link_map, "yoke: each job of a chain needs a map; map_batch is not enough");
  static_assert(Rule != link_prepare, "yoke: only the first job of a chain may have a prepare");
  static_assert(Rule != map_signature,
                "yoke: a job needs 'YOKE_HD void map(item, auto& emit, side...) const', or a "
                "'void map_batch(batch, auto& emit, side...) const', that takes this input's items "
                "and this side data");
  static_assert(Rule != integer_parameter,
                "yoke: a floating-point number would lose its fraction in the integer that map "
                "takes for its item; give that parameter the type of the input's items");
  static_assert(Rule != needs_signature, "yoke: needs() must be const, and return a yoke::Needs");
  static_assert(Rule != unused_setup,
                "yoke: a job with setup for a kind of device needs 'void map_batch(batch, auto& "
                "emit, State& state, side...) const' for that kind");
  static_assert(Rule != needs_reduce,
                "yoke: a job with keys needs 'using Reduce = ...;', or 'using Output = ...;' and "
                "reduce_group");
  static_assert(Rule != group_signature,
                "yoke: a job with Output needs 'void reduce_group(Key key, yoke::Values<Value> "
                "values, auto& emit) const'");
  static_assert(Rule != reducer,
                "yoke: Reduce must be an empty struct with identity() and merge(), add() if its "
                "State is not the Value, and no finish() but one that returns the result");
  static_assert(Rule != plain_state,
                "yoke: a reducer's State and result must be trivially copyable, hold no pointers "
                "and need at most 16-byte alignment");
  static_assert(Rule != key_type,
                "yoke: Key must have no padding and no pointers; use a yoke::Tuple for mixed or "
                "floating-point fields");
  static_assert(Rule != dense_shape,
                "yoke: a dense job needs 'key_count() const', and it and 'row_width() const' must "
                "return integers");
  return Rule == none;
}

template <class Job>
Needs needs_of([[maybe_unused]] const Job& job) {
  if constexpr (HasNeeds<Job>) return job.needs();
  return {};
}

template <class Job>
DenseShape dense_shape_of(const Job& job) {
  DenseShape shape;
  if constexpr (HasKeyCount<Job>) shape.keys = static_cast<std::uint64_t>(job.key_count());
  if constexpr (HasRows<Job>) shape.row_width = static_cast<std::uint64_t>(job.row_width());
  return shape;
}

}  // namespace yoke::detail
