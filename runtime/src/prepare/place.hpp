#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace yoke::detail {

/// prepare.place.
enum class PreparePlace : std::uint8_t { automatic, source, target };

inline constexpr std::array<std::string_view, 3> prepare_place_names{"auto", "source", "target"};

/// Items that came to a device's rank from another, by where they were prepared.
struct PreparedCounts {
  std::uint64_t at_source = 0;
  std::uint64_t at_target = 0;

  void operator+=(const PreparedCounts& more) {
    at_source += more.at_source;
    at_target += more.at_target;
  }
};

}  // namespace yoke::detail
