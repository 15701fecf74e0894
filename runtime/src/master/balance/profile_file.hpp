#pragma once

// The file that holds one job's saved profiles. docs/internals/balancing.md gives the format, which
// every later release must still read.

#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <yoke/scheduler/model/speed_model.hpp>

namespace yoke::detail {

/// Devices that are equal in this share a profile.
struct DeviceModel {
  std::string kind;
  std::string model;
  std::uint64_t threads = 1;

  auto operator<=>(const DeviceModel&) const = default;
};

using ModelProfiles = std::map<DeviceModel, SpeedProfile>;

struct ProfileFile {
  ModelProfiles models;
  /// As ItemTimes::uneven_seconds gives them.
  std::vector<float> item_seconds{};
};

/// Lies directly in `folder`, whatever bytes `job` holds.
std::filesystem::path profile_path(const std::filesystem::path& folder, const std::string& job);

/// Leaves out whatever cannot be read or believed.
ProfileFile read_profiles(const std::filesystem::path& folder, const std::string& job);

/// Replaces the file in one step, keeping what it says of other models. Leaves alone one that a
/// newer release wrote, or may have. Throws std::system_error.
void write_profiles(const std::filesystem::path& folder, const std::string& job,
                    ProfileFile profiles);

}  // namespace yoke::detail
