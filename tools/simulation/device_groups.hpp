#pragma once

#include <string>
#include <vector>

#include "simulation/experiment.hpp"

namespace yoke::tools {

struct DeviceGroup {
  std::string name;
  /// Indices of devices, in order.
  std::vector<std::size_t> members;
};

/// Devices whose names differ only in a final "-N" or " #N" are a group, named with "*" for the N.
std::vector<DeviceGroup> group_devices(const std::vector<ModelDevice>& devices);

}  // namespace yoke::tools
