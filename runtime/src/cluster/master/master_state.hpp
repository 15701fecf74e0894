#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "balance/profiles.hpp"
#include "cluster/master/errands.hpp"
#include "cluster/master/leases.hpp"
#include "cluster/master/report.hpp"
#include "cluster/master/setup_versions.hpp"
#include "cluster/messaging/heartbeats.hpp"
#include "cluster/store/parts.hpp"
#include "observe/observer.hpp"

namespace yoke::detail {

/// What the jobs of a run share.
struct MasterState {
  const Settings& settings;
  const std::vector<std::string>& command_line;
  Messenger& messenger;
  Heartbeats& heartbeats;
  Errands& errands;
  std::shared_ptr<Parts> parts;
  Leases& leases;
  RunReport& report;
  Observer& observer;
  /// By rank: the lowest rank on its host.
  std::vector<std::uint32_t> nodes{};
  /// By DeviceId: why the device was retired, or empty.
  std::vector<std::string> retired{};
  SetupVersions setups{};
  Profiles profiles{settings, report.roster};
  std::uint64_t jobs_started = 0;
  std::uint64_t stages_started = 0;
  std::uint64_t rounds_started = 0;
  std::uint64_t ranks_lost = 0;
  /// How often the results have been made again.
  std::uint64_t rebuilds = 0;
  /// By job name: how long it last took.
  std::map<std::string, double> job_seconds{};

  const ClusterDevice& device(DeviceId id) const { return report.roster.devices[index_of(id)]; }
  void notify(const std::string& notice) const { report.notify(notice); }
  void notify_fault(DeviceId of, const std::string& notice) const {
    report.notify({RunEvent::Kind::fault, notice, of});
  }
};

}  // namespace yoke::detail
