#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <yoke/detail/job/registration.hpp>
#include <yoke/detail/job/submission.hpp>

namespace yoke {

struct JobOptions {
  /// In reports, errors, [job.NAME] tables and saved profiles. By default, the name of the job's
  /// type.
  std::string name{};
  /// A hint of what the input costs at a position, counted from 0: finite, 0 or more, on any scale.
  /// `submit` calls it on the caller's thread, for at most 2^20 positions.
  std::function<double(std::uint64_t position)> item_cost{};
};

/// A submitted job. Copies refer to the same one.
template <class Result>
class JobHandle {
 public:
  JobHandle(std::shared_ptr<const detail::JobTicket> ticket, Result (*typed)(detail::SourcePtr))
      : ticket_(std::move(ticket)), typed_(typed) {}

  /// Blocks until the job ends, and returns its result. Throws Error if it failed.
  Result wait() const { return typed_(ticket_->wait()); }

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
    if constexpr (detail::ValidJob<Job, detail::ItemOf<Input>, detail::ItemOf<Sides>...>) {
      using Bound = detail::BoundJob<Job, detail::ItemOf<Input>, detail::ItemOf<Sides>...>;
      static_cast<void>(&detail::JobRegistration<Bound>::done);

      detail::JobRequest request;
      request.call = &typeid(Bound);
      request.name = options_.name;
      if (options_.item_cost) request.item_cost = std::cref(options_.item_cost);
      request.job_bytes = detail::bytes_of_job(job);
      request.needs = detail::needs_of(job);
      request.shape = detail::dense_shape_of(job);
      request.input = untyped(detail::as_dataset(std::forward<Input>(input)));
      (request.sides.push_back(detail::gather_side(detail::as_dataset(std::forward<Sides>(side)))),
       ...);
      using Result = decltype(detail::typed_result<Job>({}));
      return JobHandle<Result>(session_->submit(std::move(request)), detail::typed_result<Job>);
    }
  }

  /// Submits, then waits.
  template <class Job, detail::JobData Input, detail::JobData... Sides>
  auto run(const Job& job, Input&& input, Sides&&... side) const {
    if constexpr (detail::ValidJob<Job, detail::ItemOf<Input>, detail::ItemOf<Sides>...>) {
      return submit(job, std::forward<Input>(input), std::forward<Sides>(side)...).wait();
    }
  }

 private:
  detail::Session* session_;
  JobOptions options_;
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
