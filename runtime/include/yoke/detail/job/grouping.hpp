#pragma once

// A job with `reduce_group`. To devices, its map is a transform to pairs of key and value.

#include <cstdint>

#include <yoke/api/needs.hpp>
#include <yoke/api/values.hpp>
#include <yoke/detail/job/forwarding_emitter.hpp>

namespace yoke::detail {

/// The `emit` that such a job's `map` sees.
template <class Job, class Emit>
class PairEmitter : public ForwardingEmitter<Emit> {
  using Key = typename Job::Key;
  using Value = typename Job::Value;

 public:
  YOKE_HD explicit PairEmitter(Emit& emit) : ForwardingEmitter<Emit>(emit) {}

  YOKE_HD void operator()(const Key& key, const Value& value) {
    this->emit_(Tuple<Key, Value>(key, value));
  }
  template <class GivenKey = Key, class GivenValue = Value>
    requires ConvertsWithLoss<GivenKey, Key> || ConvertsWithLoss<GivenValue, Value>
  YOKE_HD void operator()(const GivenKey& key, const GivenValue& value) {
    if (this->template check_fit<Key>(key) && this->template check_fit<Value>(value))
      (*this)(narrowed<Key>(key), narrowed<Value>(value));
  }
};

template <class Job, class Emit, class Item, class... Sides>
concept MapsToPairs =
    requires(const Job& job, Item item, PairEmitter<Job, Emit>& emit, const Sides&... side) {
      job.map(static_cast<Item&&>(item), emit, side...);
    };

template <class Job>
struct Grouping {
  using Grouped = Job;
  using Value = Tuple<typename Job::Key, typename Job::Value>;
  Job job;

  Needs needs() const { return needs_of(job); }
  void for_each_inner_job(auto visit) const { visit(job); }

  template <class Item, class Emit, class... Sides>
    requires MapsToPairs<Job, Emit, Item, Sides...>
  void map(Item item, Emit& emit, const Sides&... side) const {
    PairEmitter<Job, Emit> pairs(emit);
    job.map(static_cast<Item&&>(item), pairs, side...);
  }

  template <class Item, class Emit, class... Sides>
    requires MapsToPairs<Job, Emit, Item, Sides...> && Emit::on_gpu
  YOKE_DEVICE void map(Item item, Emit& emit, const Sides&... side) const {
    PairEmitter<Job, Emit> pairs(emit);
    job.map(static_cast<Item&&>(item), pairs, side...);
  }
};

template <class Job>
inline constexpr bool always_host_only<Grouping<Job>> = always_host_only<Job>;

template <class Job>
inline constexpr bool is_grouping = false;
template <class Job>
inline constexpr bool is_grouping<Grouping<Job>> = true;

/// The `emit` that `reduce_group` sees.
template <class Output>
class GroupEmitter {
 public:
  explicit GroupEmitter(GroupCall& call) : call_(call) {}

  void operator()(const Output& output) {
    BatchWriter(call_.output).push(output);
    call_.check_output();
  }
  template <ConvertsWithLoss<Output> From>
  void operator()(From output) {
    (*this)(narrowed_or_throw<Output>(output, "reduce_group"));
  }

 private:
  GroupCall& call_;
};

/// Whether `Job` is meant to group. Any job may have a type named Output, but not with a Key and no
/// Reduce.
template <class Job>
concept Groups = HasKey<Job> && !HasReduce<Job> && requires { typename Job::Output; };

template <class Job>
constexpr BrokenRule broken_group_rule() {
  if constexpr (!Plain<Job>) {
    return BrokenRule::plain_job;
  } else if constexpr (!HasValue<Job>) {
    return BrokenRule::has_value;
  } else if constexpr (!KeyField<typename Job::Key>) {
    return BrokenRule::key_type;
  } else if constexpr (!Field<typename Job::Value> || !Field<typename Job::Output>) {
    return BrokenRule::value_type;
  } else {
    constexpr bool reduces =
        requires(const Job& job, typename Job::Key key, Values<typename Job::Value> values,
                 GroupEmitter<typename Job::Output>& emit) { job.reduce_group(key, values, emit); };
    return reduces ? BrokenRule::none : BrokenRule::group_signature;
  }
}

template <class Job>
void call_reduce_group(const void* job, GroupCall& call) {
  const auto key = read_item<typename Job::Key>(call.key_columns, call.key_row);
  Values<typename Job::Value> values(call);
  GroupEmitter<typename Job::Output> emit(call);
  load_bytes<Job>(job).reduce_group(key, values, emit);
}

}  // namespace yoke::detail
