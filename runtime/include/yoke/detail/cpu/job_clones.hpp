#pragma once

// Calls a job's code in the clone that suits this CPU.

#include <type_traits>

#include <yoke/detail/cpu/clones.hpp>
#include <yoke/detail/job/batch_job.hpp>

namespace yoke::detail {

template <class Item>
inline constexpr bool holds_text = std::is_same_v<Item, Text>;
template <class... Fields>
inline constexpr bool holds_text<Tuple<Fields...>> = (holds_text<Fields> || ...);

/// Deep clones give a job's helpers vectors and fused multiply-adds too. But g++ takes minutes over
/// them if the job calls a large header library, as parsers of text and host-only jobs do.
template <class Bound>
concept ClonedDeeply = !always_host_only<typename Bound::Job> && !holds_text<typename Bound::Item>;

template <class Bound, CpuLevel Level>
class MapCall {
 public:
  MapCall(const MapInput& input, const CpuSink& output)
      : input_(input), strides_(*output.strides), sink_(input, output) {}
  void run() { map_strides<Bound>(input_, strides_, sink_); }

 private:
  const MapInput& input_;
  Strides& strides_;
  OwnEmit<CpuSinkFor<typename Bound::Job>, Level> sink_;
};

template <class Bound>
void map_on_cpu(const MapInput& input, const CpuSink& output) {
  if constexpr (ClonedDeeply<Bound>) {
    run_best_clone<DeepClones<map_rows<Bound>>>(input, output);
  } else {
    run_best_clone<ShallowClones<MapCall, Bound>>(input, output);
  }
}

template <class Bound, class Emit>
void map_cpu_batch(const BatchCall& call) {
  BatchJob<Bound>::template map_batch<CpuDevice, CpuBatch, Emit>(call);
}

template <class Bound, CpuLevel Level>
class MapBatchCall {
 public:
  explicit MapBatchCall(const BatchCall& call) : call_(call) {}
  void run() { map_cpu_batch<Bound, OwnEmit<BatchEmitter<typename Bound::Job>, Level>>(call_); }

 private:
  const BatchCall& call_;
};

template <class Bound>
void map_batch_on_cpu(const BatchCall& call) {
  if constexpr (ClonedDeeply<Bound>) {
    run_best_clone<DeepClones<map_cpu_batch<Bound, BatchEmitter<typename Bound::Job>>>>(call);
  } else {
    run_best_clone<ShallowClones<MapBatchCall, Bound>>(call);
  }
}

}  // namespace yoke::detail
