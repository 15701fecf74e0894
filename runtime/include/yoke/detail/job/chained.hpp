#pragma once

// The job that yoke::chain makes: a transform, whose values go straight to the `map` of the rest.

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

#include <yoke/detail/job/item_check.hpp>
#include <yoke/detail/job/preparing.hpp>

namespace yoke::detail {

/// The `emit` of a transform in a chain. `Sides` is a Tuple of the side data that `next` takes, and
/// a filler.
template <class Value, class Next, class Emit, class Sides>
class LinkEmitter : public ForwardingEmitter<Emit> {
 public:
  YOKE_HD LinkEmitter(const Next& next, Emit& emit, const Sides& sides)
      : ForwardingEmitter<Emit>(emit), next_(next), sides_(sides) {}

  YOKE_CALLS_HOST_CODE
  YOKE_HD void operator()(const Value& value) {
    // The later jobs never see what a failed item emits.
    if (this->has_failed()) return;
    constexpr std::make_index_sequence<std::tuple_size_v<Sides> - 1> sides;
    if constexpr (Emit::on_gpu) {
      pass_on_gpu(value, sides);
    } else {
      pass_on_host(value, sides);
    }
  }
  template <ConvertsWithLoss<Value> From>
  YOKE_HD void operator()(From value) {
    if (this->template check_fit<Value>(value)) (*this)(narrowed<Value>(value));
  }

 private:
  template <std::size_t... Side>
  YOKE_DEVICE void pass_on_gpu(const Value& value, std::index_sequence<Side...>) {
    next_.map(Value(value), this->emit_, get<Side>(sides_)...);
  }
  template <std::size_t... Side>
  void pass_on_host(const Value& value, std::index_sequence<Side...>) {
    next_.map(Value(value), this->emit_, get<Side>(sides_)...);
  }

  const Next& next_;
  Sides sides_;
};

template <class Job, class Item, class... Views>
concept MapsViews =
    requires(const Job& job, Item item, Emitter<Job, CpuSinkFor<Job>>& emit, const Views&... side) {
      job.map(static_cast<Item&&>(item), emit, side...);
    };

/// How many of `Views`, from the first on, the job's `map` takes. All of them if no number fits.
template <class Job, class Item, class... Views, std::size_t... Taken>
constexpr std::size_t count_sides_taken(std::index_sequence<Taken...>) {
  constexpr std::size_t count = sizeof...(Taken);
  if constexpr (count == sizeof...(Views) ||
                MapsViews<Job, Item, std::tuple_element_t<Taken, std::tuple<Views...>>...>) {
    return count;
  } else {
    return count_sides_taken<Job, Item, Views...>(std::make_index_sequence<count + 1>{});
  }
}
template <class Job, class Item, class... Views>
inline constexpr std::size_t sides_taken =
    count_sides_taken<Job, Item, Views...>(std::index_sequence<>{});

/// What both of two jobs need.
inline Needs merged(const Needs& first, const Needs& second) {
  const bool both_limit = first.max_batch > 0 && second.max_batch > 0;
  return {.blocking = first.blocking || second.blocking,
          .max_batch = both_limit ? std::min(first.max_batch, second.max_batch)
                                  : std::max(first.max_batch, second.max_batch),
          .reserve_bytes = first.reserve_bytes + second.reserve_bytes,
          .backups = first.backups && second.backups,
          .timeout_seconds = std::max(first.timeout_seconds, second.timeout_seconds),
          .host_only = first.host_only || second.host_only};
}

/// It derives from `Rest` to have that job's form: its types, dense shape and `reduce_group`.
template <class First, class Rest>
class Chain : public Rest {
 public:
  /// Marks a chain. A chain of three also derives from a chain of two, and this is the whole.
  using WholeChain = Chain;

  Chain(const First& first, const Rest& rest) : Rest(rest), first_(first) {}

  const First& first_job() const { return first_; }
  const Rest& later_jobs() const { return *this; }

  Needs needs() const { return merged(needs_of(first_), needs_of(later_jobs())); }
  void for_each_inner_job(auto visit) const {
    visit(later_jobs());
    visit(first_);  // It may lie in the other's padding.
  }

  YOKE_CALLS_HOST_CODE
  template <class Item, class Emit, class... Views>
  YOKE_HD void map(Item item, Emit& emit, const Views&... side) const {
    constexpr std::size_t own = sides_taken<First, Item, Views...>;
    split_sides(static_cast<Item&&>(item), emit, Tuple<Views..., int>(side..., 0),
                std::make_index_sequence<own>{},
                std::make_index_sequence<sizeof...(Views) + 1 - own>{});
  }
  void map_batch() const = delete;
  void setup() const = delete;

 private:
  YOKE_CALLS_HOST_CODE
  template <class Item, class Emit, class Sides, std::size_t... Own, std::size_t... Later>
  YOKE_HD void split_sides(Item&& item, Emit& emit, const Sides& sides, std::index_sequence<Own...>,
                           std::index_sequence<Later...>) const {
    using LaterSides = Tuple<std::tuple_element_t<sizeof...(Own) + Later, Sides>...>;
    LinkEmitter<typename First::Value, Rest, Emit, LaterSides> link(
        *this, emit, LaterSides(get<sizeof...(Own) + Later>(sides)...));
    if constexpr (Emit::on_gpu) {
      map_on_gpu(static_cast<Item&&>(item), link, get<Own>(sides)...);
    } else {
      first_.map(static_cast<Item&&>(item), link, get<Own>(sides)...);
    }
  }

  template <class Item, class Link, class... Views>
  YOKE_DEVICE void map_on_gpu(Item&& item, Link& link, const Views&... side) const {
    first_.map(static_cast<Item&&>(item), link, side...);
  }

  [[no_unique_address]] First first_;
};

/// A chain whose first job has a `prepare`.
template <class First, class Rest>
class PreparedChain : public Chain<First, Rest> {
 public:
  using Prepared = typename First::Prepared;
  using Chain<First, Rest>::Chain;

  template <class Item, class Emit>
    requires requires(const First& job, Item item, Emit& emit) { job.prepare(item, emit); }
  void prepare(Item item, Emit& emit) const {
    this->first_job().prepare(item, emit);
  }
  template <class Item>
    requires GivesFeatures<First, Item>
  auto features(Item item) const {
    return this->first_job().features(item);
  }
};

template <class First, class Rest>
inline constexpr bool always_host_only<Chain<First, Rest>> =
    always_host_only<First> || always_host_only<Rest>;
template <class First, class Rest>
inline constexpr bool always_host_only<PreparedChain<First, Rest>> =
    always_host_only<Chain<First, Rest>>;

template <class Job>
concept IsChain = requires { typename Job::WholeChain; };

template <class First, class Rest>
constexpr BrokenRule broken_chain_rule() {
  if constexpr (broken_type_rule<First>() != BrokenRule::none) {
    return Groups<First> ? BrokenRule::link_form : broken_type_rule<First>();
  } else if constexpr (!Plain<Rest>) {
    return BrokenRule::plain_job;
  } else if constexpr (HasPrepared<Rest>) {
    return BrokenRule::link_prepare;
  } else {
    return form_of<First> == JobForm::transform ? BrokenRule::none : BrokenRule::link_form;
  }
}

/// Checks a job as a part of a chain. Each job of a chain must take the values of the one before.
template <class Job, class Item, class... Sides>
constexpr bool check_link();

template <class Item, class... Sides, class First, class Rest>
constexpr bool check_links(const Chain<First, Rest>*) {
  using All = std::tuple<Sides...>;
  constexpr std::size_t own = sides_taken<First, Item, SideView<Sides>...>;
  return []<std::size_t... Own, std::size_t... Later>(std::index_sequence<Own...>,
                                                      std::index_sequence<Later...>) {
    if constexpr (check_link<First, Item, std::tuple_element_t<Own, All>...>()) {
      return check_link<Rest, typename First::Value, std::tuple_element_t<own + Later, All>...>();
    } else {
      return false;
    }
  }(std::make_index_sequence<own>{}, std::make_index_sequence<sizeof...(Sides) - own>{});
}

template <class Job, class Item, class... Sides>
constexpr bool check_link() {
  if constexpr (IsChain<Job>) {
    return check_links<Item, Sides...>(static_cast<const typename Job::WholeChain*>(nullptr));
  } else if constexpr (Groups<Job>) {
    return check_job<Grouping<Job>, Item, Sides...>();
  } else if constexpr (check_job<Job, Item, Sides...>()) {
    return explain<Maps<Job, Item, Sides...> ? BrokenRule::none : BrokenRule::link_map>();
  } else {
    return false;
  }
}

/// Checks all that can be known of a job, or a chain, before it runs.
template <class Job, class Item, class... Sides>
constexpr bool check_call() {
  if constexpr (Groups<Job>) {
    if constexpr (!explain<broken_group_rule<Job>()>()) {
      return false;
    } else {
      return check_link<Job, Item, Sides...>();
    }
  } else if constexpr (IsChain<Job>) {
    return check_link<Job, Item, Sides...>();
  } else {
    return check_job<Job, Item, Sides...>();
  }
}

}  // namespace yoke::detail
