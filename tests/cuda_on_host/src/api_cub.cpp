// CUB: sorts and a scan, as work on a stream.
#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

#include <cuda_on_host/detail/cub_api.hpp>

#include "report.hpp"
#include "runtime.hpp"

using namespace cuda_on_host::detail;

cudaError_t cuda_on_host::detail::enqueue_primitive(void* storage, std::size_t& storage_bytes,
                                                    cudaStream_t stream, Primitive primitive) {
  return api_call([&](Runtime& runtime) {
    const std::size_t needed_bytes = 1024 + primitive.items / 4;
    if (storage == nullptr) {
      storage_bytes = needed_bytes;
      return cudaSuccess;
    }
    if (storage_bytes < needed_bytes) return cudaErrorInvalidValue;
    const int device = this_thread().device;
    const StreamId queue = runtime.stream(primitive.name, stream);
    if (runtime.timeline.device_of(queue) != device) return cudaErrorInvalidResourceHandle;
    if (primitive.items == 0 || runtime.is_empty_kernel(primitive.name, device)) return cudaSuccess;

    primitive.arrays.emplace_back(static_cast<const std::byte*>(storage), storage_bytes);
    // Checked again when the work runs, because memory may have been freed while it was waiting.
    const auto check = [&runtime, device](const Primitive& it) {
      for (const std::span<const std::byte> array : it.arrays)
        runtime.memory.require_on_device(it.name, device, array.data(), array.size());
    };
    check(primitive);
    if (const cudaError_t error = runtime.faults.strike(Faults::Kind::launch, device)) return error;
    const cudaError_t crash = runtime.faults.strike(Faults::Kind::kernel, device);
    ++runtime.counters.launches;
    runtime.timeline.enqueue(
        queue, Timeline::WorkKind::kernel,
        [&runtime, device, crash, check, storage, storage_bytes, work = std::move(primitive)] {
          if (runtime.sticky_error == cudaSuccess) runtime.sticky_error = crash;
          if (runtime.sticky_error != cudaSuccess) return;
          check(work);
          const Access access(runtime.memory.on_device(device));
          work.compute();
          std::memset(storage, poison_byte, storage_bytes);
        });
    return cudaSuccess;
  });
}

cudaError_t cub::DeviceRadixSort::SortPairs(void* d_temp_storage, std::size_t& temp_storage_bytes,
                                            DoubleBuffer<unsigned long long>& d_keys,
                                            DoubleBuffer<std::uint32_t>& d_values,
                                            std::uint32_t num_items, int begin_bit, int end_bit,
                                            cudaStream_t stream) {
  constexpr const char* name = "cub::DeviceRadixSort::SortPairs";
  if (begin_bit != 0 || end_bit < 1 || end_bit > 64) broken_rule("%s must start at bit 0", name);
  const std::span keys(d_keys.Current(), num_items);
  const std::span other_keys(d_keys.Alternate(), num_items);
  const std::span values(d_values.Current(), num_items);
  const std::span other_values(d_values.Alternate(), num_items);
  // CUB promises neither buffer.
  const bool flips = num_items % 2 == 1;
  const auto sort = [=] {
    std::vector<std::pair<unsigned long long, std::uint32_t>> pairs(keys.size());
    for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {keys[i], values[i]};
    std::ranges::stable_sort(pairs, {},
                             [&](const auto& pair) { return pair.first << (64 - end_bit); });
    std::memset((flips ? keys : other_keys).data(), cuda_on_host::poison_byte, keys.size_bytes());
    std::memset((flips ? values : other_values).data(), cuda_on_host::poison_byte,
                values.size_bytes());
    for (std::size_t i = 0; i < pairs.size(); ++i)
      std::tie((flips ? other_keys : keys)[i], (flips ? other_values : values)[i]) = pairs[i];
  };
  const cudaError_t status =
      enqueue_primitive(d_temp_storage, temp_storage_bytes, stream,
                        {name,
                         num_items,
                         {std::as_bytes(keys), std::as_bytes(other_keys), std::as_bytes(values),
                          std::as_bytes(other_values)},
                         sort});
  if (status == cudaSuccess && d_temp_storage != nullptr && flips) {
    d_keys.selector ^= 1;
    d_values.selector ^= 1;
  }
  return status;
}

cudaError_t cub::DeviceScan::ExclusiveSum(void* d_temp_storage, std::size_t& temp_storage_bytes,
                                          const unsigned long long* d_in, unsigned long long* d_out,
                                          std::uint32_t num_items, cudaStream_t stream) {
  const std::span in(d_in, num_items);
  const std::span out(d_out, num_items);
  return enqueue_primitive(
      d_temp_storage, temp_storage_bytes, stream,
      {"cub::DeviceScan::ExclusiveSum", num_items, {std::as_bytes(in), std::as_bytes(out)}, [=] {
         unsigned long long sum = 0;
         for (std::size_t i = 0; i < in.size(); ++i) out[i] = std::exchange(sum, sum + in[i]);
       }});
}
