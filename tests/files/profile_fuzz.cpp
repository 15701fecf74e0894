// Any bytes in a saved profile give only believable speeds, and can be saved over.

#include "files/fuzzing.hpp"
#include "master/balance/profile_file.hpp"

using namespace yoke::detail;
using namespace yoke::test;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::filesystem::path path = save_input(profile_path("", "Job"), as_text(data, size));
  const ModelProfiles profiles = read_profiles(path.parent_path(), "Job").models;
  for (const auto& [device, profile] : profiles) {
    require(device.threads > 0 && profile.items_per_second > 0 && profile.fixed_seconds >= 0,
            "profile");
  }
  if (profiles.empty()) return 0;
  write_profiles(path.parent_path(), "Job", {});
  require(read_profiles(path.parent_path(), "Job").models.size() == profiles.size(),
          "saved profile");
  return 0;
}
