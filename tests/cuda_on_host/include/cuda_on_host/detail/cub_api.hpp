#pragma once

// What the stand-in has of CUB, with CUB's names and arguments.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <cuda_on_host/detail/host_api.hpp>

namespace cuda_on_host::detail {

/// One of CUB's calls, as work on a stream.
struct Primitive {
  const char* name;
  std::uint32_t items;
  /// All must be live memory of the current device.
  std::vector<std::span<const std::byte>> arrays;
  std::function<void()> compute;
};

cudaError_t enqueue_primitive(void* storage, std::size_t& storage_bytes, cudaStream_t stream,
                              Primitive primitive);

}  // namespace cuda_on_host::detail

// NOLINTBEGIN(readability-identifier-naming)
namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer() = default;
  DoubleBuffer(T* d_current, T* d_alternate) : d_buffers{d_current, d_alternate} {}

  T* Current() { return d_buffers[selector]; }
  T* Alternate() { return d_buffers[selector ^ 1]; }

  T* d_buffers[2]{};
  int selector = 0;
};

struct DeviceRadixSort {
  static cudaError_t SortPairs(void* d_temp_storage, std::size_t& temp_storage_bytes,
                               DoubleBuffer<unsigned long long>& d_keys,
                               DoubleBuffer<std::uint32_t>& d_values, std::uint32_t num_items,
                               int begin_bit = 0, int end_bit = 64, cudaStream_t stream = nullptr);
};

struct DeviceMergeSort {
  /// CUB does not promise a stable sort here, so this one reverses equal keys.
  template <class Key, class Compare>
  static cudaError_t SortKeys(void* d_temp_storage, std::size_t& temp_storage_bytes, Key* d_keys,
                              std::uint32_t num_items, Compare compare_op,
                              cudaStream_t stream = nullptr) {
    const std::span keys(d_keys, num_items);
    return cuda_on_host::detail::enqueue_primitive(
        d_temp_storage, temp_storage_bytes, stream,
        {"cub::DeviceMergeSort::SortKeys", num_items, {std::as_bytes(keys)}, [keys, compare_op] {
           std::reverse(keys.begin(), keys.end());
           std::stable_sort(keys.begin(), keys.end(), compare_op);
         }});
  }
};

struct DeviceScan {
  static cudaError_t ExclusiveSum(void* d_temp_storage, std::size_t& temp_storage_bytes,
                                  const unsigned long long* d_in, unsigned long long* d_out,
                                  std::uint32_t num_items, cudaStream_t stream = nullptr);
};

}  // namespace cub
// NOLINTEND(readability-identifier-naming)
