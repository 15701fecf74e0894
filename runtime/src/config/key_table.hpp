#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "config/key.hpp"
#include "config/toml_text.hpp"
#include "config/value.hpp"

namespace yoke::detail {

/// TOML's largest integer.
inline constexpr std::uint64_t most_count = std::numeric_limits<std::int64_t>::max();

inline ShownValue show_flag(bool flag) { return flag ? "true" : "false"; }
inline ShownValue show_number(double number) { return toml_number(number); }
inline ShownValue show_count(std::optional<std::uint64_t> count) {
  return count ? std::to_string(*count) : ShownValue();
}

/// The entries, at any depth of `table`, whose full keys are among `names`, in the order written.
/// Throws InputError for any other.
std::vector<ConfigValue> known_entries(const ConfigValue& table,
                                       std::span<const std::string_view> names);

/// Returns the entries that it applied.
template <class Target, std::size_t Count>
std::vector<ConfigValue> apply_table(const ConfigValue& table,
                                     const std::array<Key<Target>, Count>& keys, Target& target) {
  std::array<std::string_view, Count> names;
  std::ranges::transform(keys, names.begin(), &Key<Target>::name);
  std::vector<ConfigValue> entries = known_entries(table, names);
  for (const ConfigValue& entry : entries) find_key<Target>(keys, entry.key())->set(target, entry);
  return entries;
}

}  // namespace yoke::detail
