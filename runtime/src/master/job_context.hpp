#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "master/balance/profiles.hpp"
#include "master/results/results.hpp"
#include "master/setup_versions.hpp"
#include "master/transfers/node_group.hpp"

namespace yoke::detail {

/// What earlier jobs have shown that later ones can use.
class JobHistory {
 public:
  JobHistory(const Settings& settings, const Roster& roster) : profiles(settings, roster) {}

  Profiles profiles;
  SetupVersions setups;

  /// How long the last whole job of that name took.
  std::optional<double> seconds_of(const std::string& job) const {
    const auto last = seconds_.find(job);
    return last != seconds_.end() ? std::optional(last->second) : std::nullopt;
  }
  void note_seconds(const std::string& job, double seconds) {
    // A driver may give each of its jobs a new name.
    constexpr std::size_t most_names = 4096;
    if (seconds_.size() >= most_names) seconds_.clear();
    seconds_[job] = seconds;
  }

 private:
  std::map<std::string, double> seconds_;
};

/// The parts of the master that its jobs share. They outlive the jobs.
struct JobContext {
  const MasterServices& run;
  DevicePool& devices;
  StageChannel& stages;
  std::deque<NodeGroup>& node_groups;
  JobHistory& history;
  const Results& results;
  /// From any thread: has the master's loop call an event, and do all that follows from it.
  std::function<void(std::function<void()>)> post;
};

}  // namespace yoke::detail
