#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "config/description.hpp"
#include "config/settings.hpp"

namespace yoke::detail {

/// Where one key was set.
struct KeyOrigin {
  enum class Scope : std::uint8_t { top_level, host, job };

  Scope scope{};
  /// The pattern of hosts, or the name of the job.
  std::string table;
  std::string key;
  std::string place;
};

/// Settings, and how they came about.
struct ConfigRecord {
  Settings settings;
  /// In the order read.
  std::vector<KeyOrigin> origins;
  /// Null if there are no [[emulate]] tables.
  std::function<std::vector<DescribedTable>()> describe_emulated;
  /// One for each policy that only some other program can know.
  std::vector<std::string> notices;
};

/// As load_settings(), for a config that is meant for another program, which may register policies
/// that this one lacks.
ConfigRecord read_foreign_config(const std::vector<std::string>& files,
                                 const std::vector<std::string>& assignments);

}  // namespace yoke::detail
