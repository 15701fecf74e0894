#pragma once

#include <array>
#include <string_view>

namespace yoke::detail {

struct UnitName {
  std::string_view name;
  double factor;
};

inline constexpr std::array<UnitName, 9> byte_units{{{"B", 1},
                                                     {"kB", 1e3},
                                                     {"MB", 1e6},
                                                     {"GB", 1e9},
                                                     {"TB", 1e12},
                                                     {"KiB", 0x1p10},
                                                     {"MiB", 0x1p20},
                                                     {"GiB", 0x1p30},
                                                     {"TiB", 0x1p40}}};

}  // namespace yoke::detail
