// What the stand-in has of CUB, with CUB's names and arguments.
#pragma once

#include <cstddef>
#include <cstdint>

#include <cuda_on_host/detail/host_api.hpp>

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
  static cudaError_t SortKeys(void* d_temp_storage, std::size_t& temp_storage_bytes,
                              DoubleBuffer<std::uint64_t>& d_keys, std::uint32_t num_items,
                              int begin_bit = 0, int end_bit = 64, cudaStream_t stream = nullptr);
};

}  // namespace cub

// NOLINTEND(readability-identifier-naming)
