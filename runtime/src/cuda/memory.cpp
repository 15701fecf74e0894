#include "cuda/memory.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include <yoke/cuda/launch.hpp>

namespace yoke::detail {

namespace {

std::size_t round_up(std::size_t bytes, std::size_t step) {
  return (std::max<std::size_t>(bytes, 1) + step - 1) / step * step;
}

}  // namespace

MemoryBlock MemoryPool::allocate(std::size_t bytes) {
  if (bytes > budget_.limit_bytes()) fail(bytes);
  const std::uint64_t limit = (share_ ? *share_ : budget_).limit_bytes();
  const std::size_t least =
      std::clamp<std::size_t>(std::bit_floor(limit / 1024), 256, least_block_bytes_);
  // Powers of two are the easiest to reuse, but a large block must not waste half of itself.
  const std::size_t power = std::bit_ceil(std::max(bytes, least));
  bytes = round_up(bytes, power > limit / 16 ? std::max(power / 32, least) : power);
  if (share_ && bytes > limit - share_->used_bytes()) {
    throw OutOfDeviceMemory(
        fmt::format("the job's device_memory_bytes has no room for {} bytes beside the {} in use",
                    bytes, share_->used_bytes()));
  }
  std::byte* data = find_or_allocate(bytes);
  while (data == nullptr && reclaim && reclaim()) data = find_or_allocate(bytes);
  if (data == nullptr) fail(bytes);
  if (share_ && share_->try_take(bytes)) charged_.emplace(data, share_);
  return {data, bytes};
}

Reservation MemoryPool::reserve(std::uint64_t bytes) {
  std::optional<Reservation> reserved =
      Reservation::of(budget_, bytes, [&] { return free_unused() || (reclaim && reclaim()); });
  if (!reserved) fail(bytes);
  return std::move(*reserved);
}

MemoryBlock MemoryPool::allocate_if_free(std::size_t bytes) {
  bytes = round_up(bytes, std::max<std::size_t>(std::bit_ceil(bytes) / 32, 256));
  return {find_or_allocate(bytes), bytes};
}

MemoryBlock MemoryPool::allocate_closely(std::size_t bytes) {
  MemoryBlock block = allocate_if_free(bytes);
  while (block.data == nullptr && reclaim && reclaim()) block = allocate_if_free(bytes);
  if (block.data == nullptr) fail(bytes);
  return block;
}

std::byte* MemoryPool::find_or_allocate(std::size_t bytes) {
  if (const auto unused = unused_.find(bytes); unused != unused_.end()) {
    return unused_.extract(unused).mapped();
  }
  if (std::byte* data = allocate_new(bytes)) return data;
  free_unused();
  return allocate_new(bytes);
}

void MemoryPool::fail(std::uint64_t bytes) const {
  throw OutOfDeviceMemory(fmt::format("it cannot get {} bytes of {} memory beside the {} in use",
                                      bytes, kind_ == Kind::device ? "device" : "pinned",
                                      budget_.used_bytes()));
}

void MemoryPool::release(MemoryBlock block) noexcept {
  if (const auto charge = charged_.extract(block.data)) charge.mapped()->give_back(block.bytes);
  unused_.emplace(block.bytes, block.data);
}

std::byte* MemoryPool::allocate_new(std::size_t bytes) {
  if (!budget_.try_take(bytes)) return nullptr;
  void* data = nullptr;
  const cudaError_t status =
      kind_ == Kind::device ? cudaMalloc(&data, bytes) : cudaMallocHost(&data, bytes);
  if (status == cudaSuccess) return static_cast<std::byte*>(data);
  budget_.give_back(bytes);
  if (status != cudaErrorMemoryAllocation) check_cuda(status, "allocating memory");
  cudaGetLastError();  // not sticky, but it stays until it is fetched
  return nullptr;
}

bool MemoryPool::free_unused() noexcept {
  const auto unused = std::exchange(unused_, {});
  for (const auto& [bytes, data] : unused) {
    static_cast<void>(kind_ == Kind::device ? cudaFree(data) : cudaFreeHost(data));
    budget_.give_back(bytes);
  }
  return !unused.empty();
}

}  // namespace yoke::detail
