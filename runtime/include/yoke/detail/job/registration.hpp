#pragma once

// Turns a job's types into a JobType, on every rank, before main.

#include <yoke/detail/cpu/job_clones.hpp>
#include <yoke/detail/job/batch_job.hpp>
#include <yoke/detail/job/erased_reducer.hpp>
#include <yoke/detail/job/grouping.hpp>
#include <yoke/detail/job/sort_keys.hpp>

#if YOKE_BUILDS_KERNELS
#include <yoke/cuda/job_kernels.hpp>
#include <yoke/cuda/sort_kernels.hpp>
#endif

namespace yoke::detail {

template <class Bound>
JobType cpu_job_type() {
  using Job = typename Bound::Job;
  JobType type;
  type.job = &typeid(Job);
  type.call = &typeid(Bound);
  type.form = form_of<Job>;
  type.job_bytes = sizeof(Job);
  using Batches = BatchJob<Bound>;
  if constexpr (Batches::on_cpu) {
    type.map_batch_on_cpu = map_batch_on_cpu<Bound>;
    type.set_up_cpu = Batches::template setup<CpuDevice>();
  } else if constexpr (Batches::maps_items) {
    type.map_on_cpu = map_on_cpu<Bound>;
    type.map_holding_emits = map_rows<Bound, HoldingSink<Job>>;
    type.calls_fail = &FailCalls<Job>::exist;
  }
  type.sets_up_gpus = Batches::template sets_up<GpuDevice>;
  if constexpr (form_of<Job> == JobForm::transform) {
    type.output = schema_of<typename Job::Value>();
  } else {
    type.reducer = ErasedReducer<Job>::ops();
    type.output =
        schema_of<std::conditional_t<HasRows<Job>, Span<ReducedOf<Job>>, ReducedOf<Job>>>();
  }
  if constexpr (form_of<Job> == JobForm::keyed) type.key = schema_of<typename Job::Key>();
  if constexpr (is_grouping<Job>) {
    using Grouped = typename Job::Grouped;
    type.job = &typeid(Grouped);
    type.key = schema_of<typename Grouped::Key>();
    type.group_output = schema_of<typename Grouped::Output>();
    type.reduce_group = call_reduce_group<Grouped>;
  }
  return type;
}

// Each compiler registers under a symbol of its own. With one symbol for both, link order would
// decide whether a job that both built has kernels.
#if YOKE_BUILDS_KERNELS
inline namespace with_kernels {
#else
inline namespace without_kernels {
#endif

template <class Bound>
struct JobRegistration {
  static JobType type() {
    JobType result = cpu_job_type<Bound>();
#if YOKE_BUILDS_KERNELS
    if constexpr (!always_host_only<typename Bound::Job> &&
                  (BatchJob<Bound>::on_gpu || BatchJob<Bound>::maps_items)) {
      result.cuda = &JobKernels<Bound>::erased;
    }
    result.backend = &cuda_backend();
#endif
    return result;
  }
  static inline const bool done = register_job(type());
};

template <class Function, class Item>
struct SortRegistration {
  static JobType type() {
    JobType result = Sort<Function, Item>::type();
#if YOKE_BUILDS_KERNELS
    // A kernel's arguments have at most 4 KiB.
    if constexpr (is_key_on_gpu<Function> &&
                  sizeof(Function) + column_count<Item> * sizeof(ColumnView) <= 4000) {
      result.enqueue_sort_keys = SortKeyCells<Function, Item>::enqueue;
    }
    result.backend = &cuda_backend();
#endif
    return result;
  }

  static inline const bool done = register_job(type());
};

/// A join has no code of the user's, and needs only the backend.
template <class Item>
struct JoinRegistration {
#if YOKE_BUILDS_KERNELS
  static inline const bool done = register_backend(&cuda_backend());
#else
  static inline const bool done = true;
#endif
};

}  // inline namespace
}  // namespace yoke::detail
