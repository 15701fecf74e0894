#pragma once

// How the typed Cluster hands a job to the compiled core.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include <yoke/api/sources.hpp>
#include <yoke/detail/job/job_rules.hpp>

namespace yoke::detail {

struct JobRequest {
  const std::type_info* call = nullptr;
  /// Empty for the name of the job's type.
  std::string name;
  /// May be empty. Valid only during submit().
  std::function<double(std::uint64_t)> item_cost;
  std::string job_bytes;
  DenseShape shape;
  Needs needs;
  SourcePtr input;
  std::vector<HostBatch> sides;
};

/// A submitted job, as the driver sees it.
class JobTicket {
 public:
  virtual ~JobTicket() = default;
  /// Blocks until the job ends. Throws Error, each time, if it failed.
  virtual SourcePtr wait() const = 0;
};

/// The driver's end of a running cluster.
class Session {
 public:
  virtual ~Session() = default;
  virtual const std::vector<std::string>& args() const = 0;
  virtual std::shared_ptr<const JobTicket> submit(JobRequest request) = 0;
  virtual SourcePtr cache(SourcePtr source) = 0;
};

/// With padding cleared where the compiler can, so that equal jobs have equal bytes.
template <class Job>
std::string bytes_of_job(Job job) {
  if constexpr (std::is_empty_v<Job>) return std::string(sizeof job, '\0');
#if __has_builtin(__builtin_clear_padding) && !defined(__CUDACC__)
  __builtin_clear_padding(&job);
#endif
  return {reinterpret_cast<const char*>(&job), sizeof job};
}

template <class T>
Dataset<T> as_dataset(Dataset<T> data) {
  return data;
}
template <VectorElement Element>
auto as_dataset(std::vector<Element> elements) {
  return dataset(std::move(elements));
}

/// A Dataset or a std::vector.
template <class Data>
concept JobData = requires(Data&& data) { as_dataset(std::forward<Data>(data)); };

template <JobData Data>
using ItemOf = typename decltype(as_dataset(std::declval<Data>()))::Item;

/// Side data as side_view() reads it: plain items, Tuples too, lie whole in one column.
template <class T>
HostBatch gather_side(const Dataset<T>& side) {
  if constexpr (Plain<T> && is_tuple<T>) {
    HostBatch batch;
    batch.reset(1);
    for (const T& item : side.collect()) batch.columns[0].push(&item, sizeof(T));
    return batch;
  } else {
    return read_whole(*untyped(side));
  }
}

template <class Job>
auto typed_result(SourcePtr result) {
  if constexpr (form_of<Job> == JobForm::transform) {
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
