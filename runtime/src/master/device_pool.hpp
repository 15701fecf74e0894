#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/job/device_health.hpp>
#include <yoke/scheduler/share/share_scheduler.hpp>

#include "report/report.hpp"

namespace yoke::detail {

/// Stops waiting for `rank`, and says so in the report. `reason` continues a sentence about it.
void give_up_on(Rank rank, const std::string& reason, Messenger& messenger, RunReport& report);

/// The devices of a run: where each is, whether it still works, and which job has it.
class DevicePool {
 public:
  /// `report` has the roster, and takes the notices.
  DevicePool(RunReport& report, SharePolicy policy);

  DeviceHealth health;
  ShareScheduler share;

  const Roster& roster() const { return report_.roster; }
  std::uint32_t size() const { return static_cast<std::uint32_t>(retirements_.size()); }
  const ClusterDevice& operator[](DeviceId id) const { return roster().devices[index_of(id)]; }
  std::string place_of(DeviceId id) const { return roster().place_of(id); }
  /// By rank: the lowest rank on its host.
  const std::vector<std::uint32_t>& nodes() const { return nodes_; }
  std::uint32_t node_of(DeviceId id) const { return nodes_[index_of((*this)[id].rank)]; }

  /// Set for a GPU, whose memory is a site of its own. Those are numbered on from the ranks'.
  std::optional<SiteId> memory_of(DeviceId id) const {
    if ((*this)[id].info.kind != DeviceKind::cuda) return std::nullopt;
    return static_cast<SiteId>(nodes_.size() + index_of(id));
  }

  void retire(DeviceId id, const std::string& cause) {
    health.retire(id);
    explain_retirement(id, cause);
  }
  /// For a device that a JobController has retired.
  void explain_retirement(DeviceId id, const std::string& cause) {
    retirements_[index_of(id)] = "retired: " + cause;
  }
  const std::string& retirement_of(DeviceId id) const { return retirements_[index_of(id)]; }

  void notify(const std::string& notice) const { report_.notify(notice); }
  void notify_fault(DeviceId of, const std::string& notice) const {
    report_.notify({RunEvent::Kind::fault, notice, of});
  }

 private:
  RunReport& report_;
  std::vector<std::uint32_t> nodes_;
  /// By DeviceId.
  std::vector<std::string> retirements_;
};

}  // namespace yoke::detail
