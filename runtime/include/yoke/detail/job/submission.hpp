#pragma once

// How the typed Cluster hands a job to the compiled core.

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <vector>

#include <yoke/api/failed_item.hpp>
#include <yoke/api/sources.hpp>
#include <yoke/api/tiles.hpp>
#include <yoke/detail/job/grouping.hpp>
#include <yoke/detail/job/job_rules.hpp>
#include <yoke/detail/job/operators.hpp>

namespace yoke::detail {

/// The JobOptions of any job or operator.
struct CallOptions {
  struct Sharing {
    std::optional<int> priority;
    std::optional<double> weight;
    std::optional<std::uint32_t> max_devices;
    std::optional<std::uint64_t> device_memory_bytes;
  };

  /// Empty for the default.
  std::string name;
  /// May be empty. Valid only during the call.
  std::function<double(std::uint64_t)> item_cost;
  std::optional<std::uint64_t> max_failed_items;
  Sharing sharing{};
  /// The caller does nothing else until the job ends.
  bool is_awaited = true;
};

/// One side dataset: either its items, or where they are plain, their source and size.
struct SideRequest {
  HostBatch items{};
  SourcePtr source{};
  std::uint64_t item_bytes = 0;
};

struct JobRequest {
  const std::type_info* call = nullptr;
  CallOptions options;
  std::string job_bytes;
  DenseShape shape;
  Needs needs;
  SourcePtr input;
  std::vector<SideRequest> sides;
  /// Of a sort's result.
  std::uint64_t most_items = std::numeric_limits<std::uint64_t>::max();
  bool sorts_by_floats = false;
};

/// A submitted job, as the driver sees it.
class JobTicket {
 public:
  virtual ~JobTicket() = default;
  /// Blocks until the job ends. Throws Error, each time, if it failed.
  virtual SourcePtr wait() const = 0;
  /// Waits too.
  virtual std::uint64_t counter(std::uint64_t index) const = 0;

  // As in JobHandle.
  virtual bool done() const = 0;
  virtual bool cancel() const = 0;
  virtual void suspend() const = 0;
  virtual void resume() const = 0;
  virtual double seconds_left() const = 0;
};

/// The driver's end of a running cluster.
class Session {
 public:
  virtual ~Session() = default;
  virtual const std::vector<std::string>& args() const = 0;
  virtual std::shared_ptr<const JobTicket> submit(JobRequest request) = 0;
  virtual SourcePtr cache(SourcePtr source) = 0;
  virtual SourcePtr join(const JoinRequest& request, const CallOptions& options) = 0;
  virtual void write(const WriteRequest& request, const CallOptions& options) = 0;
  virtual std::vector<FailedItem> failed_items() const = 0;

  virtual ComputedArrays compute(const std::vector<AnyArray>& wanted,
                                 const CallOptions& options) = 0;
  virtual void time_devices(const std::vector<AnyArray>& probe, const CallOptions& options) = 0;
  virtual TileForecast forecast(const std::vector<AnyArray>& wanted,
                                const CallOptions& options) const = 0;
};

template <class T>
Dataset<T> as_dataset(Dataset<T> data) {
  return data;
}
template <VectorElement Element>
auto as_dataset(std::vector<Element>&& elements) {
  return dataset(std::move(elements));
}
template <VectorElement Element>
auto as_dataset(const std::vector<Element>& elements) {
  return dataset(elements);
}

/// A Dataset or a std::vector.
template <class Data>
concept JobData = requires(Data&& data) { as_dataset(std::forward<Data>(data)); };

template <JobData Data>
using ItemOf = typename decltype(as_dataset(std::declval<Data>()))::Item;

/// Side data as side_view() reads it: plain items, Tuples too, lie whole in one column.
template <class T>
SideRequest side_request(const Dataset<T>& side) {
  if constexpr (Plain<T> && is_tuple<T>) {
    HostBatch batch;
    batch.reset(1);
    if (untyped(side)->shape().item_per_position)
      batch.columns[0].data.reserve(side.size() * sizeof(T));
    for (const T& item : side.collect()) batch.columns[0].push(&item, sizeof(T));
    clear_padding(batch.columns[0].data.as<T>(), batch.rows());
    return {std::move(batch)};
  } else if constexpr (Plain<T>) {
    return {.source = untyped(side), .item_bytes = sizeof(T)};
  } else {
    return {read_whole(*untyped(side))};
  }
}
template <VectorElement Element>
SideRequest side_request(const std::vector<Element>& side) {
  return {column_of(side)};
}
/// Frees the vector once it is copied.
template <VectorElement Element>
SideRequest side_request(std::vector<Element>&& side) {
  const std::vector<Element> taken = std::move(side);
  return {column_of(taken)};
}

template <class Job>
auto typed_result(SourcePtr result) {
  if constexpr (is_grouping<Job>) {
    return Dataset<typename Job::Grouped::Output>(std::move(result));
  } else if constexpr (form_of<Job> == JobForm::transform) {
    return Dataset<typename Job::Value>(std::move(result));
  } else if constexpr (form_of<Job> == JobForm::keyed) {
    return Dataset<Tuple<typename Job::Key, ReducedOf<Job>>>(std::move(result));
  } else if constexpr (HasRows<Job>) {
    return Dataset<Span<ReducedOf<Job>>>(std::move(result));
  } else if constexpr (form_of<Job> == JobForm::dense) {
    return Dataset<ReducedOf<Job>>(std::move(result));
  } else {
    return *Collected<ReducedOf<Job>>(std::move(result)).begin();
  }
}

}  // namespace yoke::detail
