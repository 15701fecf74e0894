#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/model/cost_hints.hpp>
#include <yoke/scheduler/model/speed_model.hpp>

#include "config/settings.hpp"
#include "node/roster.hpp"

namespace yoke::detail {

/// Where profiles are saved, or empty if the environment names no such place.
std::filesystem::path profile_folder(const Settings& settings);

/// What each job costs each device, as earlier jobs of that name showed: in this run, or else in
/// one that saved its profiles.
class Profiles {
 public:
  /// Both must outlive this.
  Profiles(const Settings& settings, const Roster& roster);

  /// By DeviceId, with zeros where nothing is known. Only the first call for a job reads the disk.
  /// The result is valid until the next call for another job.
  const std::vector<SpeedProfile>& of(const std::string& job);

  /// Ignores a profile with no speed.
  void record(const std::string& job, DeviceId device, SpeedProfile profile);

  /// Hints from what each item took in the last job of that name. Null unless that had as many, and
  /// they were uneven.
  std::shared_ptr<const CostHints> item_costs(const std::string& job, std::uint64_t items);
  void record(const std::string& job, std::vector<float> item_seconds);

  /// Saves what was recorded. Returns a notice if a folder that the config names cannot take it.
  std::optional<std::string> save() const;

 private:
  struct Job {
    bool is_saved = false;
    /// Both by DeviceId.
    std::vector<SpeedProfile> profiles;
    std::vector<bool> recorded;
    std::vector<float> item_seconds;
  };

  Job& find_or_load(const std::string& name);

  const Settings& settings_;
  const Roster& roster_;
  std::filesystem::path folder_;
  std::map<std::string, Job> jobs_;
  std::size_t saved_jobs_ = 0;
};

}  // namespace yoke::detail
