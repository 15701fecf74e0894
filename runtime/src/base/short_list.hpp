#pragma once

#include <cstddef>
#include <set>
#include <string>

#include <fmt/core.h>

namespace yoke::detail {

/// For a message: "'a', 'b'", or the first few "and 9 more".
inline std::string short_list(const std::set<std::string>& names) {
  constexpr std::size_t most_shown = 8;
  std::string list;
  std::size_t shown = 0;
  for (const std::string& name : names) {
    if (shown == most_shown) return fmt::format("{} and {} more", list, names.size() - shown);
    list += fmt::format("{}'{}'", shown++ == 0 ? "" : ", ", name);
  }
  return list;
}

}  // namespace yoke::detail
