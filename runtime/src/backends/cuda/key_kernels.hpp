#pragma once

// The kernel that packs the keys of a hash table, whatever their types.

#include <cstddef>
#include <cstdint>

#include <yoke/cuda/kernel_interface.hpp>

namespace yoke::detail {

struct KeyCount {
  Word keys = 0;
  /// What they take in an arena.
  Word words = 0;
};

/// Keys and their states in device memory, laid out as in a GpuTable. The slots may be those of a
/// hash table, or a list with no gaps.
struct DeviceKeys {
  Word* slots = nullptr;
  Word* arena = nullptr;
  std::byte* states = nullptr;
  Word slot_count = 0;
  Word arena_words = 0;
  Word state_bytes = 0;
  KeyCount live{};

  /// As a list.
  std::uint64_t packed_bytes() const {
    return live.keys * (sizeof(Word) + state_bytes) + live.words * sizeof(Word);
  }
};

/// Enqueues a copy of each key to where `cursor` points in the list `to`, which moves it on. If
/// `to` has no slots, it only moves the cursor, and so counts.
void pack_keys(const DeviceKeys& from, KeyCount* cursor, const DeviceKeys& to, GpuLaunch where);

}  // namespace yoke::detail
