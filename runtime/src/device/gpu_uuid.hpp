#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace yoke::detail {

/// As nvidia-smi writes it, and CUDA_VISIBLE_DEVICES takes it. A MIG part has a UUID of its `own`,
/// apart from that of its `card`.
inline std::string uuid_text(std::span<const char, 16> own, std::span<const char, 16> card) {
  const std::span bytes(reinterpret_cast<const unsigned char*>(own.data()), own.size());
  const auto digits = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(bytes.subspan(first, count), ""));
  };
  return fmt::format("{}-{}-{}-{}-{}-{}", std::ranges::equal(own, card) ? "GPU" : "MIG",
                     digits(0, 4), digits(4, 2), digits(6, 2), digits(8, 2), digits(10, 6));
}

}  // namespace yoke::detail
