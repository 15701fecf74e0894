#pragma once

// A config as `yoke config` shows it.

#include <string>
#include <string_view>
#include <vector>

#include "config/key.hpp"

namespace yoke::detail {

struct DescribedKey {
  /// As TOML, from its table on.
  std::string name;
  ShownValue value;
  /// Where it was set, as ConfigValue::place() has it; empty for the default.
  std::string place;
  std::string_view meaning;
};

struct DescribedTable {
  /// As TOML, with its brackets; empty for the top level.
  std::string header;
  std::vector<DescribedKey> keys{};
};

struct ConfigRecord;

/// Every key of the top level, then the host, job and emulate tables. Written out in this order,
/// they lead to the same settings.
std::vector<DescribedTable> describe_config(const ConfigRecord& config);

}  // namespace yoke::detail
