#pragma once

// What a device does before the model and after it.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <yoke/yoke.hpp>

#include "options.hpp"

#if YOKE_BUILDS_KERNELS
#include <yoke/cuda/launch.hpp>
#endif

/// The best first. Only as many are set as were asked for.
struct TopClasses {
  std::uint32_t classes[most_top_classes];
};

/// Pixel `pixel` of one image goes to the three planes, less ImageNet's mean and over its
/// deviation.
YOKE_HD inline void normalise(const std::uint8_t* image, std::size_t pixels, std::size_t pixel,
                              float* planes) {
  const auto scaled = [&](std::size_t colour) {
    return static_cast<float>(image[3 * pixel + colour]) / 255;
  };
  planes[pixel] = (scaled(0) - 0.485F) / 0.229F;
  planes[pixels + pixel] = (scaled(1) - 0.456F) / 0.224F;
  planes[2 * pixels + pixel] = (scaled(2) - 0.406F) / 0.225F;
}

/// Orders classes by score, and equal ones with the lower number first. A NaN comes last.
using Standing = unsigned long long;

YOKE_HD inline Standing standing_of(float score, std::uint32_t index) {
  std::uint32_t bits = 0;
  score += 0.0F;  // no -0
  memcpy(&bits, &score, sizeof bits);
  bits = score != score ? 0 : bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
  return Standing{bits} << 32 | ~index;
}

/// The best that stands below `limit`, of every `step`th class from `first` on. 0 for none.
YOKE_HD inline Standing best_below(Standing limit, const float* scores, std::uint32_t classes,
                                   std::uint32_t first = 0, std::uint32_t step = 1) {
  Standing best = 0;
  for (std::uint32_t index = first; index < classes; index += step) {
    const Standing standing = standing_of(scores[index], index);
    if (standing < limit && standing > best) best = standing;
  }
  return best;
}

YOKE_HD inline std::uint32_t class_of(Standing standing) {
  return ~static_cast<std::uint32_t>(standing);
}

#if YOKE_BUILDS_KERNELS
inline constexpr unsigned pixel_threads = 256;
inline constexpr unsigned class_lanes = 32;

/// A row of blocks for each image.
static __global__ void __launch_bounds__(pixel_threads)
    normalise_images(const std::uint8_t* images, std::size_t pixels, float* planes) {
  const std::size_t pixel = blockIdx.x * blockDim.x + threadIdx.x;
  const std::size_t first = 3 * pixels * blockIdx.y;
  if (pixel < pixels) normalise(images + first, pixels, pixel, planes + first);
}

/// A block of one warp for each image.
static __global__ void __launch_bounds__(class_lanes)
    pick_classes(const float* scores, std::uint32_t classes, std::uint32_t top,
                 TopClasses* picked) {
  Standing last = ~Standing{0};
  std::uint32_t own = 0;
  for (std::uint32_t place = 0; place < top; ++place) {
    last = best_below(last, scores + std::size_t{blockIdx.x} * classes, classes, threadIdx.x,
                      class_lanes);
    for (int lanes = class_lanes / 2; lanes > 0; lanes /= 2) {
      const Standing other = __shfl_xor_sync(0xffffffffU, last, lanes);
      if (other > last) last = other;
    }
    if (threadIdx.x == place) own = class_of(last);
  }
  if (threadIdx.x < most_top_classes) picked[blockIdx.x].classes[threadIdx.x] = own;
}

static inline void enqueue_normalising(const std::uint8_t* images, std::uint32_t count,
                                       std::size_t pixels, float* planes, cudaStream_t stream) {
  const dim3 blocks(static_cast<unsigned>((pixels + pixel_threads - 1) / pixel_threads), count);
  yoke::launch(normalise_images, {blocks, pixel_threads, 0, stream}, images, pixels, planes);
}

static inline void enqueue_picking(const float* scores, std::uint32_t count, std::uint32_t classes,
                                   std::uint32_t top, TopClasses* picked, cudaStream_t stream) {
  yoke::launch(pick_classes, {count, class_lanes, 0, stream}, scores, classes, top, picked);
}
#endif
