#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include <yoke/detail/data/buffer.hpp>

#include "base/failure.hpp"
#include "memory/budget.hpp"

namespace yoke::detail {

class OutOfDeviceMemory : public DeviceUnfit {
 public:
  using DeviceUnfit::DeviceUnfit;
};

/// Keeps released blocks for reuse, because CUDA's own allocation calls stall the whole device.
/// A block may be released only when no queued work uses it.
class MemoryPool final : public Allocator {
 public:
  enum class Kind : std::uint8_t { device, pinned };

  /// Every block has at least `least_block_bytes`, so that growing buffers settle in few steps;
  /// or a thousandth of the limit or the share, if that is less.
  MemoryPool(Kind kind, std::uint64_t limit_bytes, std::size_t least_block_bytes)
      : kind_(kind), budget_(limit_bytes), least_block_bytes_(least_block_bytes) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool() override { free_unused(); }

  /// Called when memory runs out. Releases something that can be done without, or returns false.
  std::function<bool()> reclaim;

  /// While one of these lives, allocate() also counts against `share`, unless that is null. A block
  /// counts until it is released.
  class Charging {
   public:
    Charging(MemoryPool& pool, std::shared_ptr<MemoryBudget> share) : pool_(pool) {
      pool.share_ = std::move(share);
    }
    Charging(const Charging&) = delete;
    Charging& operator=(const Charging&) = delete;
    ~Charging() { pool_.share_.reset(); }

   private:
    MemoryPool& pool_;
  };

  /// These two throw OutOfDeviceMemory once there is nothing left to reclaim.
  MemoryBlock allocate(std::size_t bytes) override;
  /// Leaves `bytes` of the limit with CUDA, for others to allocate.
  Reservation reserve(std::uint64_t bytes);

  /// For a block that will be kept long: it is hardly rounded up, and nothing is reclaimed for it.
  /// Its data is null if there is no room.
  MemoryBlock allocate_if_free(std::size_t bytes);
  /// The same, but reclaims and throws as allocate() does.
  MemoryBlock allocate_closely(std::size_t bytes);

  void release(MemoryBlock block) noexcept override;

  /// Counts all that the pool holds from CUDA, released blocks too.
  MemoryBudget& budget() { return budget_; }

 private:
  std::byte* find_or_allocate(std::size_t bytes);
  std::byte* allocate_new(std::size_t bytes);
  bool free_unused() noexcept;
  [[noreturn]] void fail(std::uint64_t bytes) const;

  Kind kind_;
  MemoryBudget budget_;
  std::size_t least_block_bytes_;
  std::multimap<std::size_t, std::byte*> unused_;
  std::shared_ptr<MemoryBudget> share_;
  std::map<std::byte*, std::shared_ptr<MemoryBudget>> charged_;
};

/// Owns one block of device memory.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(MemoryPool& pool, MemoryBlock block) : pool_(&pool), block_(block) {}
  DeviceBuffer(DeviceBuffer&& other) noexcept { *this = std::move(other); }
  DeviceBuffer& operator=(DeviceBuffer&& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(block_, other.block_);
    return *this;
  }
  ~DeviceBuffer() {
    if (pool_ != nullptr) pool_->release(block_);
  }

  /// Makes room for `count` elements. If the buffer has to grow, its contents are lost.
  template <class T = std::byte>
  T* reserve(MemoryPool& pool, std::size_t count) {
    if (pool_ == nullptr || count * sizeof(T) > block_.bytes) {
      *this = DeviceBuffer();
      block_ = pool.allocate(count * sizeof(T));
      pool_ = &pool;
    }
    return as<T>();
  }

  template <class T = std::byte>
  T* as() const {
    return reinterpret_cast<T*>(block_.data);
  }

 private:
  MemoryPool* pool_ = nullptr;
  MemoryBlock block_;
};

}  // namespace yoke::detail
