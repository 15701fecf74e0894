#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "config/settings.hpp"

namespace yoke::detail {

class ConfigValue;

/// A value as TOML, or nothing for a key that is not set.
using ShownValue = std::optional<std::string>;

/// One key of a config. None can be made without its meaning and its way of being shown.
template <class Target>
struct Key {
  using Set = void (*)(Target&, const ConfigValue&);
  using Show = ShownValue (*)(const Target&);

  constexpr Key(std::string_view its_name, std::string_view its_meaning, Set its_set, Show its_show)
      : name(its_name), meaning(its_meaning), set(its_set), show(its_show) {}

  /// One that ends in ".NAME" stands for every key below, and is shown as one table.
  std::string_view name;
  /// One line.
  std::string_view meaning;
  Set set;
  /// What `set` would take to arrive at the same.
  Show show;
};

/// Whether `key` is the key called `name`.
bool is_key(std::string_view name, std::string_view key);

/// Null if there is none.
template <class Target>
const Key<Target>* find_key(std::span<const Key<Target>> keys, std::string_view key) {
  for (const Key<Target>& candidate : keys) {
    if (is_key(candidate.name, key)) return &candidate;
  }
  return nullptr;
}

/// Those that hold for the whole cluster. Outside a host table, these come first.
std::span<const Key<Settings>> cluster_keys();
/// Those that may differ from host to host.
std::span<const Key<Settings>> host_keys();
/// Those that may differ from job to job.
std::span<const Key<JobSettings>> job_keys();

}  // namespace yoke::detail
