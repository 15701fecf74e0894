#pragma once

// The hash of a key's bytes. It is the same on every rank, and checkpoints hold runs in its order.

#include <array>
#include <bit>
#include <cstdint>

#include <yoke/detail/cpu/key_table.hpp>

namespace yoke::detail {

/// For the two words of a short key, as a KeyTable holds them.
inline std::uint64_t hash_short(std::uint64_t low, std::uint64_t high) {
  const std::uint64_t mixed = (low * 0xd6e8feb86659fd93) ^ std::rotl(high * 0xa0761d6478bd642f, 32);
  const std::uint64_t spread = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
  return spread ^ spread >> 32;
}

std::uint64_t hash_long(KeyBytes key);

/// `key` lies in a Buffer, whose slack this may read.
inline std::uint64_t hash_of(KeyBytes key) {
  if (key.size() > KeyTable::most_inline_bytes) return hash_long(key);
  const auto [low, high] = KeyTable::short_key(key, !key.empty());
  return hash_short(low, high);
}

}  // namespace yoke::detail
