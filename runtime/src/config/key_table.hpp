#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "config/value.hpp"

namespace yoke::detail {

/// TOML's largest integer.
inline constexpr std::uint64_t most_count = std::numeric_limits<std::int64_t>::max();

/// Whether `key` is the key called `name`. A name that ends in ".NAME" stands for every key below.
bool is_key(std::string_view name, std::string_view key);

template <class Target>
struct Key {
  std::string_view name;
  void (*set)(Target&, const ConfigValue&);
};

/// The entries, at any depth of `table`, whose full keys are among `names`, in the order written.
/// Throws InputError for any other.
std::vector<ConfigValue> known_entries(const ConfigValue& table,
                                       std::span<const std::string_view> names);

/// Null if there is none.
template <class Target, std::size_t Count>
const Key<Target>* find_key(const std::array<Key<Target>, Count>& keys, const ConfigValue& entry) {
  const auto found = std::ranges::find_if(
      keys, [&](const Key<Target>& key) { return is_key(key.name, entry.key()); });
  return found != keys.end() ? &*found : nullptr;
}

template <class Target, std::size_t Count>
void apply_table(const ConfigValue& table, const std::array<Key<Target>, Count>& keys,
                 Target& target) {
  std::array<std::string_view, Count> names;
  std::ranges::transform(keys, names.begin(), &Key<Target>::name);
  for (const ConfigValue& entry : known_entries(table, names)) {
    find_key(keys, entry)->set(target, entry);
  }
}

}  // namespace yoke::detail
