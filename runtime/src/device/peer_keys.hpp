#pragma once

// How the GPUs of a node share out their keys. Kernels see these too.

#include <cstddef>
#include <cstdint>

namespace yoke::detail {

/// The fields have the type that CUDA's atomics take.
struct KeyCount {
  unsigned long long keys = 0;
  /// What they take in an arena.
  unsigned long long words = 0;

  void operator+=(KeyCount more) {
    keys += more.keys;
    words += more.words;
  }
};

/// The part of one member's outgoing keys that is meant for another.
struct KeyShare {
  KeyCount begin;
  KeyCount size;
};

/// The member that merges each bucket of the keys' hashes.
struct KeyOwners {
  static constexpr int bucket_bits = 8;
  static constexpr std::size_t buckets = std::size_t{1} << bucket_bits;

  std::uint16_t by_bucket[buckets]{};
};

}  // namespace yoke::detail
