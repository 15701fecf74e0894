#include "memory.hpp"

#include <cstdio>
#include <iterator>
#include <utility>

#include "report.hpp"

namespace cuda_on_host::detail {

Place::Place(const Allocation& allocation, const void* address) {
  char owner[32] = "in pinned memory";
  if (allocation.device != host) {
    std::snprintf(owner, sizeof(owner), "on device %d", allocation.device);
  }
  std::snprintf(text, sizeof(text), "offset %td of a %s%zu-byte allocation %s",
                allocation.buffer.offset_of(address), allocation.freed ? "freed " : "",
                allocation.buffer.size(), owner);
}

void* Memory::allocate(int device, std::size_t bytes) {
  auto allocation = std::make_unique<Allocation>(device, bytes);
  if (device != host) allocation->buffer.set_accessible(false);
  void* const data = allocation->buffer.data();
  allocations_.emplace(data, std::move(allocation));
  return data;
}

void Memory::free(Allocation& allocation) {
  if (allocation.device == host && !allocation.buffer.canary_intact()) {
    broken_rule("something wrote out of bounds, next to a %zu-byte allocation in pinned memory",
                allocation.buffer.size());
  }
  allocation.freed = true;
  allocation.buffer.discard();
  freed_.push_back(allocation.buffer.data());
  constexpr std::size_t remembered = 64;
  if (freed_.size() > remembered) {
    allocations_.erase(freed_.front());
    freed_.pop_front();
  }
}

Allocation* Memory::find(const void* address) const {
  const auto above = allocations_.upper_bound(address);
  if (above != allocations_.end() && above->second->buffer.surrounds(address)) {
    return above->second.get();
  }
  if (above == allocations_.begin()) return nullptr;
  Allocation* const below = std::prev(above)->second.get();
  return below->buffer.surrounds(address) ? below : nullptr;
}

Allocation* Memory::find_range(const char* call, const void* begin, std::size_t bytes) const {
  Allocation* const allocation = find(begin);
  if (allocation == nullptr) return nullptr;
  if (allocation->freed) broken_rule("%s uses %s", call, Place(*allocation, begin).text);
  const auto offset = static_cast<std::size_t>(allocation->buffer.offset_of(begin));
  const std::size_t size = allocation->buffer.size();
  if (offset > size || bytes > size - offset) {
    broken_rule("%s is out of bounds: %zu bytes at %s", call, bytes,
                Place(*allocation, begin).text);
  }
  return allocation;
}

Allocation* Memory::require_on_device(const char* call, int device, const void* begin,
                                      std::size_t bytes) const {
  if (bytes == 0) return nullptr;
  Allocation* const allocation = find_range(call, begin, bytes);
  if (allocation == nullptr) broken_rule("%s got a host pointer (%p)", call, begin);
  if (allocation->device != device) {
    broken_rule("%s on device %d got %s", call, device, Place(*allocation, begin).text);
  }
  return allocation;
}

std::vector<Allocation*> Memory::on_device(int device) const {
  std::vector<Allocation*> live;
  for (const auto& [data, allocation] : allocations_) {
    if (allocation->device == device && !allocation->freed) live.push_back(allocation.get());
  }
  return live;
}

std::size_t Memory::used_bytes(int device) const {
  std::size_t bytes = 0;
  for (const Allocation* allocation : on_device(device)) bytes += allocation->buffer.size();
  return bytes;
}

Access::Access(std::vector<Allocation*> allocations) : allocations_(std::move(allocations)) {
  std::erase_if(allocations_, [](const Allocation* allocation) {
    return allocation == nullptr || allocation->device == host;
  });
  for (Allocation* allocation : allocations_) allocation->buffer.set_accessible(true);
}

Access::~Access() {
  for (Allocation* allocation : allocations_) allocation->buffer.set_accessible(false);
}

void Access::check_canaries() const {
  for (const Allocation* allocation : allocations_) {
    if (allocation->buffer.canary_intact()) continue;
    broken_rule("a kernel wrote out of bounds, next to a %zu-byte allocation on device %d",
                allocation->buffer.size(), allocation->device);
  }
}

}  // namespace cuda_on_host::detail
