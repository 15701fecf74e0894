#pragma once

#include <vector>

#include "config/description.hpp"
#include "config/settings.hpp"
#include "config/value.hpp"

namespace yoke::detail {

/// The devices that a list of [[emulate]] tables describes.
std::vector<EmulatedSpec> read_emulated(const ConfigValue& list);
/// Those tables, with every key.
std::vector<DescribedTable> describe_emulated(const ConfigValue& list);

}  // namespace yoke::detail
