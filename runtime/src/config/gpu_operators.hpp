#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace yoke::detail {

/// devices.gpu_operators.
enum class GpuOperators : std::uint8_t { automatic, always, never };

inline constexpr std::array<std::string_view, 3> gpu_operators_names{"auto", "always", "never"};

}  // namespace yoke::detail
