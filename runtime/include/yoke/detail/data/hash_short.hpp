#pragma once

#include <cstdint>

#include <yoke/api/annotations.hpp>

namespace yoke::detail {

/// For the two words of a short key, as a KeyTable holds them. Checkpoints hold runs in its order.
YOKE_HD inline std::uint64_t hash_short(std::uint64_t low, std::uint64_t high) {
  high *= 0xa0761d6478bd642f;
  const std::uint64_t mixed = (low * 0xd6e8feb86659fd93) ^ (high << 32 | high >> 32);
  const std::uint64_t spread = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
  return spread ^ spread >> 32;
}

}  // namespace yoke::detail
