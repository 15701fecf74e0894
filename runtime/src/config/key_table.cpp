#include "config/key_table.hpp"

#include <iterator>

namespace yoke::detail {

bool is_key(std::string_view name, std::string_view key) {
  if (!name.ends_with(".NAME")) return key == name;
  const std::string_view table = name.substr(0, name.rfind('.') + 1);
  return key.starts_with(table) && key != table;
}

std::vector<ConfigValue> known_entries(const ConfigValue& table,
                                       std::span<const std::string_view> names) {
  std::vector<ConfigValue> known;
  for (const ConfigValue& entry : table.entries()) {
    const auto is_below = [&](std::string_view name) {
      return name.starts_with(entry.key() + '.');
    };
    // TOML makes a table of a free name that holds a dot and has no quotes.
    const auto is_it = [&](std::string_view name) {
      return entry.is_table() ? name == entry.key() : is_key(name, entry.key());
    };
    if (std::ranges::any_of(names, is_it)) {
      known.push_back(entry);
    } else if (std::ranges::any_of(names, is_below) ||
               (entry.is_table() && !entry.entries().empty())) {
      std::ranges::move(known_entries(entry, names), std::back_inserter(known));
    } else {
      entry.reject_key(names);
    }
  }
  std::ranges::stable_sort(known, {}, &ConfigValue::position);
  return known;
}

}  // namespace yoke::detail
