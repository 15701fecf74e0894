#pragma once

// Runs `operation(image, row, column, channel)` for every element of a tile's output, on either
// kind of device.

#include <algorithm>
#include <cstdint>

#include <yoke/yoke.hpp>

#if YOKE_BUILDS_KERNELS
#include <yoke/cuda/launch.hpp>
#endif

template <class Value, class Operation>
void for_each_element(const yoke::CpuTile<Value>& tile, int channels, Operation operation) {
  const auto columns = static_cast<int>(tile.output().row_elements / channels);
  tile.for_each_row([=](std::int64_t image, std::int64_t row) {
    // A copy that no store can change, so that the loop is vectorised.
    const Operation own = operation;
    const int count = channels;
    for (int column = 0; column < columns; ++column) {
#pragma omp simd
      for (int channel = 0; channel < count; ++channel) own(image, row, column, channel);
    }
  });
}

#if YOKE_BUILDS_KERNELS
inline constexpr unsigned row_threads = 256;

/// The threads of a block take neighbouring elements of a row, so that all accesses are coalesced.
template <class Value, class Operation>
__global__ void __launch_bounds__(row_threads)
    visit_elements(yoke::TileRows<Value> out, int channels, Operation operation) {
  const auto element = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (element >= out.row_elements) return;
  const int column = element / channels;
  const int channel = element - column * channels;
  for (std::int64_t image = blockIdx.z; image < out.images; image += gridDim.z) {
    for (std::int64_t row = out.begin + blockIdx.y; row < out.end; row += gridDim.y)
      operation(image, row, column, channel);
  }
}

template <class Value, class Operation>
void for_each_element(const yoke::GpuTile<Value>& tile, int channels, Operation operation) {
  // A thread takes a few rows, which pays for its division.
  constexpr std::int64_t rows_per_thread = 4;
  const auto blocks_for = [](std::int64_t count, std::int64_t each) {
    return static_cast<unsigned>((count + each - 1) / each);
  };
  const yoke::TileRows<Value> out = tile.output();
  const dim3 blocks(blocks_for(out.row_elements, row_threads),
                    std::min(blocks_for(out.rows(), rows_per_thread), 65535U),
                    std::min(blocks_for(out.images, 1), 65535U));
  yoke::launch(visit_elements<Value, Operation>, {blocks, row_threads, 0, tile.stream()}, out,
               channels, operation);
}
#endif
