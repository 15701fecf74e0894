#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "guarded_buffer.hpp"

namespace cuda_on_host::detail {

/// In place of a device's ordinal.
inline constexpr int host = -1;

struct Allocation {
  Allocation(int owner, std::size_t bytes) : device(owner), buffer(bytes, 256) {}

  int device;  ///< `host` for pinned memory.
  bool freed = false;
  GuardedBuffer buffer;
};

/// A phrase such as "offset 64 of a 64-byte allocation on device 0".
struct Place {
  Place(const Allocation& allocation, const void* address);
  char text[128];
};

/// All device and pinned memory. Device memory is inaccessible unless an `Access` holds it open.
class Memory {
 public:
  void* allocate(int device, std::size_t bytes);
  void free(Allocation& allocation);

  /// The allocation, live or recently freed, that has `address` inside it or in its guards.
  Allocation* find(const void* address) const;

  /// As `find`, but aborts unless the range is all inside a live allocation or all pageable.
  Allocation* find_range(const char* call, const void* begin, std::size_t bytes) const;

  /// Aborts unless the range is live memory of `device`. Null if it is empty.
  Allocation* require_on_device(const char* call, int device, const void* begin,
                                std::size_t bytes) const;

  std::vector<Allocation*> on_device(int device) const;
  std::size_t used_bytes(int device) const;

 private:
  std::map<const void*, std::unique_ptr<Allocation>> allocations_;  // By their first byte.
  std::deque<const void*> freed_;  // Oldest first. Their addresses are not reused yet.
};

/// Opens device memory for one operation. Null and pinned allocations are skipped.
class Access {
 public:
  explicit Access(std::vector<Allocation*> allocations);
  ~Access();
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;

  /// Aborts if a kernel wrote just outside one of the allocations.
  void check_canaries() const;

 private:
  std::vector<Allocation*> allocations_;
};

}  // namespace cuda_on_host::detail
