#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <yoke/api/failed_item.hpp>
#include <yoke/api/formats.hpp>
#include <yoke/detail/job/chained.hpp>
#include <yoke/detail/job/distinct.hpp>
#include <yoke/detail/job/preparing.hpp>
#include <yoke/detail/job/registration.hpp>
#include <yoke/detail/job/sort_keys.hpp>
#include <yoke/detail/job/submission.hpp>

namespace yoke {

struct JobOptions {
  /// In reports, errors, [job.NAME] tables and saved profiles. By default, the name of the job's
  /// type.
  std::string name{};
  /// A hint of what the input costs at a position, counted from 0: finite, 0 or more, on any scale.
  /// `submit` calls it on the caller's thread, for at most 2^20 positions.
  std::function<double(std::uint64_t position)> item_cost{};
  /// How many bad rows and items that call emit.fail a job may set aside, and still succeed. By
  /// default faults.max_failed_items, which is 0.
  std::optional<std::uint64_t> max_failed_items{};

  // For jobs that run at the same time.

  /// A job gets devices before any with a lower one. By default 0.
  std::optional<int> priority{};
  /// Its part of the device time under share.policy = "fair". By default 1.
  std::optional<double> weight{};
  /// The most devices to use at once. By default all.
  std::optional<std::uint32_t> max_devices{};
  /// The most to use on each device, apart from cached data. Short jobs that set this run side by
  /// side where they fit.
  std::optional<std::uint64_t> device_memory_bytes{};
};

/// A submitted job. Copies refer to the same one.
template <class Result>
class JobHandle {
 public:
  JobHandle(std::shared_ptr<const detail::JobTicket> ticket, Result (*typed)(detail::SourcePtr))
      : ticket_(std::move(ticket)), typed_(typed) {}

  /// Blocks until the job ends, and returns its result. Throws Error if it failed or was cancelled.
  /// Resumes it, if it is suspended.
  Result wait() const { return typed_(ticket_->wait()); }
  /// Whether wait() would return at once.
  bool done() const { return ticket_->done(); }

  /// Ends the job, and throws its work away. False if it had ended already.
  bool cancel() const { return ticket_->cancel(); }
  /// Returns once the job has left all devices. What it has done is kept.
  void suspend() const { ticket_->suspend(); }
  void resume() const { ticket_->resume(); }

  /// Blocks until the job's first items have been timed, and predicts when its map will end, beside
  /// the jobs that are there now. 0 once it has ended, and infinite while it is suspended.
  double seconds_left() const { return ticket_->seconds_left(); }

  /// Waits likewise, and returns the sum of what emit.count added to `counter`. Each item counts
  /// once, however often it ran.
  template <detail::CounterName Counter>
  std::uint64_t counter(Counter counter) const {
    return ticket_->counter(static_cast<std::uint64_t>(counter));
  }

 private:
  std::shared_ptr<const detail::JobTicket> ticket_;
  Result (*typed_)(detail::SourcePtr);
};

/// All the devices of all the ranks. A cheap handle, valid until the driver returns.
class Cluster {
 public:
  explicit Cluster(detail::Session& session) : session_(&session) {}

  /// The program's arguments, less its name and yoke's own options.
  const std::vector<std::string>& args() const { return session_->args(); }

  /// The same cluster, with `options` for the jobs submitted through it. Those that are left unset
  /// stay as they were.
  Cluster with(JobOptions options) const {
    Cluster changed = *this;
    if (!options.name.empty()) changed.options_.name = std::move(options.name);
    if (options.item_cost) changed.options_.item_cost = std::move(options.item_cost);
    if (options.max_failed_items) changed.options_.max_failed_items = options.max_failed_items;
    if (options.priority) changed.options_.priority = options.priority;
    if (options.weight) changed.options_.weight = options.weight;
    if (options.max_devices) changed.options_.max_devices = options.max_devices;
    if (options.device_memory_bytes)
      changed.options_.device_memory_bytes = options.device_memory_bytes;
    return changed;
  }

  /// The same items, which devices keep once a job has read them. Later jobs that take the result
  /// as their input read nothing, and go to where the data is. Dropping its last handle frees the
  /// copies.
  template <detail::JobData Data>
  Dataset<detail::ItemOf<Data>> cache(Data&& data) const {
    return Dataset<detail::ItemOf<Data>>(
        session_->cache(untyped(detail::as_dataset(std::forward<Data>(data)))));
  }

  /// Starts `job` on every item of `input`, and returns its JobHandle. Each of `side` is copied to
  /// every device, and follows `emit` in the arguments of `map`.
  template <class Job, detail::JobData Input, detail::JobData... Sides>
  auto submit(const Job& job, Input&& input, Sides&&... side) const {
    if constexpr (!detail::HasPrepared<Job>) {
      return submit_map(job, std::forward<Input>(input), std::forward<Sides>(side)...);
    } else if constexpr (detail::ValidPrepare<Job, detail::ItemOf<Input>>) {
      return submit_map(job, detail::prepared(job, detail::as_dataset(std::forward<Input>(input))),
                        std::forward<Sides>(side)...);
    }
  }

  /// Submits, then waits.
  template <class Job, detail::JobData Input, detail::JobData... Sides>
  auto run(const Job& job, Input&& input, Sides&&... side) const {
    using Handle = decltype(submit(job, std::forward<Input>(input), std::forward<Sides>(side)...));
    if constexpr (!std::is_void_v<Handle>) {
      Cluster awaiting = *this;
      awaiting.awaits_jobs_ = true;
      return awaiting.submit(job, std::forward<Input>(input), std::forward<Sides>(side)...).wait();
    }
  }

  /// The items in rising order of `key(item)`; those with equal keys stay in input order.
  template <detail::JobData Data, class KeyFunction = detail::WholeItem>
  auto sort(Data&& data, KeyFunction key = {}) const {
    if constexpr (detail::ValidSortKey<KeyFunction, detail::ItemOf<Data>>) {
      return first_in_order(detail::as_dataset(std::forward<Data>(data)), key,
                            highest<std::uint64_t>);
    }
  }

  /// The `count` items with the greatest keys, in falling order; of equal keys, the earlier first.
  template <detail::JobData Data, class KeyFunction = detail::WholeItem>
  auto top(Data&& data, std::uint64_t count, KeyFunction key = {}) const {
    if constexpr (detail::ValidSortKey<KeyFunction, detail::ItemOf<Data>>) {
      return first_in_order(detail::as_dataset(std::forward<Data>(data)),
                            detail::Reversed<KeyFunction>{key}, count);
    }
  }

  /// For each Tuple<Key, As...> of `left` and Tuple<Key, Bs...> of `right` with equal keys, a
  /// Tuple<Key, As..., Bs...>, in no order.
  template <class Left, class Right>
  auto join(const Dataset<Left>& left, const Dataset<Right>& right) const {
    if constexpr (detail::ValidJoin<Left, Right>) {
      return Dataset<typename detail::Joined<Left, Right>::Inner>(joined(left, right, false));
    }
  }

  /// The same with one more field, a bool. An item of `left` that matches none appears once, with
  /// false there, and with its Bs zero or empty.
  template <class Left, class Right>
  auto left_join(const Dataset<Left>& left, const Dataset<Right>& right) const {
    if constexpr (detail::ValidJoin<Left, Right>) {
      return Dataset<typename detail::Joined<Left, Right>::Outer>(joined(left, right, true));
    }
  }

  /// For each key among the Tuple<Key, Values...> of `data`, a Tuple<Key, std::uint64_t> with the
  /// exact number of its different values, in no order.
  template <detail::JobData Data>
  auto count_distinct(Data&& data) const {
    using Item = detail::ItemOf<Data>;
    if constexpr (detail::check_distinct<Item>()) {
      const auto named = [&](const char* name) {
        return options_.name.empty() ? with({.name = name}) : *this;
      };
      const auto distinct =
          named("Distinct").run(detail::Distinct<Item>{}, std::forward<Data>(data));
      Cluster counting = named("CountDistinct");
      counting.options_.item_cost = nullptr;
      return counting.run(detail::CountDistinct<Item>{}, distinct);
    }
  }

  /// Writes the items to one file on the driver's host, which appears whole or not at all. A `path`
  /// of "-" is stdout. One that ends in "/" is a folder of parts, which the ranks write side by
  /// side.
  template <detail::JobData Data, detail::FormatFor<detail::ItemOf<Data>> Format>
  void write(Data&& data, const std::string& path, Format format) const {
    session_->write({detail::table_of<detail::ItemOf<Data>>(
                         untyped(detail::as_dataset(std::forward<Data>(data)))),
                     path, std::move(format)},
                    call_options());
  }

  /// Makes `wanted` in one job, tile by tile. The layers between them and stored arrays are fused:
  /// what those make never leaves the device.
  Computed compute(const std::vector<AnyArray>& wanted) const {
    return Computed(session_->compute(wanted, call_options()));
  }
  template <class T>
  Array<T> compute(const Array<T>& wanted) const {
    return compute(std::vector<AnyArray>{wanted})[wanted];
  }

  /// What compute() would take, by the speeds that devices have shown on tiles so far.
  TileForecast forecast(const std::vector<AnyArray>& wanted) const {
    return session_->forecast(wanted, call_options());
  }
  /// Has every device compute all of `probe`, which should be small, to learn those speeds.
  void time_devices(const std::vector<AnyArray>& probe) const {
    session_->time_devices(probe, call_options());
  }

  /// What the jobs that have been waited for set aside, job by job and in input order.
  std::vector<FailedItem> failed_items() const { return session_->failed_items(); }

 private:
  friend detail::Session& untyped(const Cluster& cluster) { return *cluster.session_; }

  template <class Job, class Input, class... Sides>
  auto submit_map(const Job& job, Input&& input, Sides&&... side) const {
    if constexpr (!detail::check_call<Job, detail::ItemOf<Input>, detail::ItemOf<Sides>...>()) {
      return;
    } else if constexpr (detail::Groups<Job>) {
      return submit_map(detail::Grouping<Job>{job}, std::forward<Input>(input),
                        std::forward<Sides>(side)...);
    } else {
      using Bound = detail::BoundJob<Job, detail::ItemOf<Input>, detail::ItemOf<Sides>...>;
      static_cast<void>(&detail::JobRegistration<Bound>::done);

      detail::JobRequest request;
      request.call = &typeid(Bound);
      request.options = call_options();
      request.options.is_awaited = awaits_jobs_;
      request.job_bytes = detail::bytes_without_padding(job);
      request.needs = detail::needs_of(job);
      request.shape = detail::dense_shape_of(job);
      request.input = untyped(detail::as_dataset(std::forward<Input>(input)));
      (request.sides.push_back(detail::side_request(std::forward<Sides>(side))), ...);
      using Result = decltype(detail::typed_result<Job>({}));
      return JobHandle<Result>(session_->submit(std::move(request)), detail::typed_result<Job>);
    }
  }

  detail::CallOptions call_options() const {
    detail::CallOptions options{options_.name, {}, options_.max_failed_items};
    options.sharing = {options_.priority, options_.weight, options_.max_devices,
                       options_.device_memory_bytes};
    if (options_.item_cost) options.item_cost = std::cref(options_.item_cost);
    return options;
  }

  template <class Item, class KeyFunction>
  Dataset<Item> first_in_order(const Dataset<Item>& data, KeyFunction key,
                               std::uint64_t count) const {
    using Sort = detail::Sort<KeyFunction, Item>;
    static_cast<void>(&detail::SortRegistration<KeyFunction, Item>::done);
    detail::JobRequest request;
    request.call = &typeid(Sort);
    request.options = call_options();
    request.job_bytes = detail::bytes_without_padding(key);
    request.input = untyped(data);
    request.most_items = count;
    request.sorts_by_floats = Sort::has_floats_in_key;
    return Dataset<Item>(session_->submit(std::move(request))->wait());
  }

  template <class Left, class Right>
  detail::SourcePtr joined(const Dataset<Left>& left, const Dataset<Right>& right,
                           bool keeps_unmatched) const {
    static_cast<void>(&detail::JoinRegistration<Left>::done);
    return session_->join(
        {detail::table_of<Left>(untyped(left)), detail::table_of<Right>(untyped(right)),
         detail::Joined<Left, Right>::key_columns, keeps_unmatched},
        call_options());
  }

  detail::Session* session_;
  JobOptions options_;
  bool awaits_jobs_ = false;
};

namespace detail {
using Driver = std::function<int(Cluster&)>;
int run_main(int argc, const char* const* argv, const Driver& driver);
}  // namespace detail

/// Runs `driver` once, on rank 0, while all ranks serve it; then returns the exit code on every
/// rank. The driver may return an exit code of its own. Call this once, from main.
template <std::invocable<Cluster&> Driver>
int main(int argc, const char* const* argv, Driver driver) {
  return detail::run_main(argc, argv, [&](Cluster& cluster) -> int {
    if constexpr (std::is_void_v<std::invoke_result_t<Driver&, Cluster&>>) {
      driver(cluster);
      return 0;
    } else {
      return driver(cluster);
    }
  });
}

}  // namespace yoke
