#include "backends/cuda/pinned_pool.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include <yoke/cuda/launch.hpp>

#include "backends/cuda/memory.hpp"
#include "backends/cuda/stream.hpp"
#include "config/settings.hpp"

namespace yoke::detail {
namespace {

/// Growing buffers settle in few steps.
constexpr std::size_t least_pinned_block_bytes = std::size_t{64} << 10;
/// Pinning takes time for each page, and other readers wait meanwhile.
constexpr std::size_t most_pinned_slab_bytes = std::size_t{128} << 20;

}  // namespace

PinnedPool::PinnedPool()
    : budget_(unlimited_bytes), slabs_(Slabs::Kind::pinned, budget_, most_pinned_slab_bytes) {
  check_cuda(cudaGetDevice(&device_), "finding the current GPU");
}

Allocation PinnedPool::allocate(std::size_t bytes) {
  bytes = std::bit_ceil(std::max(bytes, least_pinned_block_bytes));
  // A reader's own current device is GPU 0, where it would open a context for nothing.
  check_cuda(cudaSetDevice(device_), "selecting the GPU");
  const RelaxedCapture relaxed;
  const std::lock_guard lock(mutex_);
  if (std::byte* data = slabs_.allocate(bytes)) return {data, bytes};
  throw OutOfDeviceMemory(fmt::format(
      "it cannot get {} bytes of pinned memory beside the {} in use", bytes, budget_.used_bytes()));
}

void PinnedPool::release(Allocation block) noexcept {
  const std::lock_guard lock(mutex_);
  slabs_.release(block);
}

}  // namespace yoke::detail
