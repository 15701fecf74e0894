#pragma once

// The hash of a key's bytes. It is the same on every rank, and checkpoints hold runs in its order.

#include <array>
#include <cstdint>
#include <span>

#include <yoke/detail/cpu/key_table.hpp>
#include <yoke/detail/data/hash_short.hpp>

namespace yoke::detail {

/// XXH3.
std::uint64_t hash_long(KeyBytes key);
/// The table of constants that XXH3 works with, for a GPU to compute the same.
std::span<const unsigned char> hash_secret();

/// `key` lies in a Buffer, whose slack this may read.
inline std::uint64_t hash_of(KeyBytes key) {
  if (key.size() > KeyTable::most_inline_bytes) return hash_long(key);
  const auto [low, high] = KeyTable::short_key(key, !key.empty());
  return hash_short(low, high);
}

/// A keyed job's runs are in order of bucket, and no partition is smaller than one.
inline constexpr std::size_t bucket_count = std::size_t{1} << 14;

/// A keyed result's rows are in order of this, and then of their KeyBytes. Its low half is 0.
YOKE_HD inline std::uint64_t order_of_hash(std::uint64_t hash) {
  return (hash % bucket_count) << 50 | (hash >> 46) << 32;
}

}  // namespace yoke::detail
