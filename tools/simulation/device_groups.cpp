#include "simulation/device_groups.hpp"

#include <map>

namespace yoke::tools {
namespace {

std::string group_name(const std::string& name) {
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const bool numbered = stem != name && (stem.ends_with('-') || stem.ends_with(" #"));
  return numbered ? stem + '*' : name;
}

}  // namespace

std::vector<DeviceGroup> group_devices(const std::vector<ModelDevice>& devices) {
  std::vector<DeviceGroup> groups;
  std::map<std::string, std::size_t> indices;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const auto [entry, is_new] = indices.try_emplace(group_name(devices[i].name), groups.size());
    if (is_new) groups.push_back({entry->first, {}});
    groups[entry->second].members.push_back(i);
  }
  return groups;
}

}  // namespace yoke::tools
