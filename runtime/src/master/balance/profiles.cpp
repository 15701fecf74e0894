#include "master/balance/profiles.hpp"

#include <cstdlib>
#include <system_error>
#include <utility>

#include "master/balance/profile_file.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

/// A driver that names each of its iterations must fill neither the folder nor the memory.
constexpr std::size_t most_saved_jobs = 256;
constexpr std::size_t most_known_jobs = 4096;

/// Empty unless the variable holds an absolute path.
fs::path path_from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && value[0] == '/' ? value : "";
}

DeviceModel model_of(const DeviceInfo& device) {
  return {std::string(name_of(device.kind)), device.model, device.threads};
}

/// The mean over the devices of each model.
ModelProfiles by_model(const Roster& roster, const std::vector<SpeedProfile>& profiles,
                       const std::vector<bool>& included) {
  ModelProfiles means;
  std::map<DeviceModel, double> counts;
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    if (!included[i]) continue;
    const DeviceModel model = model_of(roster.devices[i].info);
    const double count = ++counts[model];
    SpeedProfile& mean = means[model];
    mean.items_per_second += (profiles[i].items_per_second - mean.items_per_second) / count;
    mean.fixed_seconds += (profiles[i].fixed_seconds - mean.fixed_seconds) / count;
  }
  return means;
}

}  // namespace

fs::path profile_folder(const Settings& settings) {
  if (!settings.profiles_dir.empty()) {
    // The driver may change the working folder.
    std::error_code ignored;
    return fs::current_path(ignored) / settings.profiles_dir;
  }
  if (const fs::path cache = path_from_environment("XDG_CACHE_HOME"); !cache.empty()) {
    return cache / "yoke/profiles";
  }
  const fs::path home = path_from_environment("HOME");
  return home.empty() ? home : home / ".cache/yoke/profiles";
}

Profiles::Profiles(const Settings& settings, const Roster& roster)
    : settings_(settings), roster_(roster), folder_(profile_folder(settings)) {}

const std::vector<SpeedProfile>& Profiles::of(const std::string& job) {
  return find_or_load(job).profiles;
}

void Profiles::record(const std::string& job, DeviceId device, SpeedProfile profile) {
  if (profile.items_per_second <= 0) return;
  Job& known = find_or_load(job);
  known.profiles[index_of(device)] = profile;
  known.recorded[index_of(device)] = true;
}

std::shared_ptr<const CostHints> Profiles::item_costs(const std::string& job, std::uint64_t items) {
  const std::vector<float>& seconds = find_or_load(job).item_seconds;
  if (seconds.empty() || seconds.size() != items) return nullptr;
  return std::make_shared<const CostHints>(items,
                                           [&](std::uint64_t item) { return seconds[item]; });
}

void Profiles::record(const std::string& job, std::vector<float> item_seconds) {
  find_or_load(job).item_seconds = std::move(item_seconds);
}

std::optional<std::string> Profiles::save() const {
  for (const auto& [name, job] : jobs_) {
    if (!job.is_saved) continue;
    const ModelProfiles measured = by_model(roster_, job.profiles, job.recorded);
    try {
      if (!measured.empty()) write_profiles(folder_, name, {measured, job.item_seconds});
    } catch (const std::system_error& error) {
      if (settings_.profiles_dir.empty()) return std::nullopt;
      return fmt::format("cannot save profiles in '{}' (profiles.dir): {}", settings_.profiles_dir,
                         error.code().message());
    }
  }
  return std::nullopt;
}

Profiles::Job& Profiles::find_or_load(const std::string& name) {
  if (jobs_.size() >= most_known_jobs && !jobs_.contains(name))
    std::erase_if(jobs_, [](const auto& entry) { return !entry.second.is_saved; });
  const auto [entry, is_new] = jobs_.try_emplace(name);
  Job& job = entry->second;
  if (!is_new) return job;
  job.profiles.resize(roster_.devices.size());
  job.recorded.resize(roster_.devices.size());
  job.is_saved =
      !folder_.empty() && saved_jobs_ < most_saved_jobs && settings_.for_job(name).saves_profiles;
  if (!job.is_saved) return job;

  ++saved_jobs_;
  auto [saved, item_seconds] = read_profiles(folder_, name);
  job.item_seconds = std::move(item_seconds);
  for (std::size_t i = 0; i < job.profiles.size(); ++i) {
    const auto found = saved.find(model_of(roster_.devices[i].info));
    if (found != saved.end()) job.profiles[i] = found->second;
  }
  return job;
}

}  // namespace yoke::detail
