#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "virtual_ranks.hpp"

namespace yoke::detail {

/// What lasts from job to job.
struct VirtualCluster {
  struct JobMemory {
    CacheRecord cache;
    /// By DeviceId or, for a job whose speeds are given by model, by ModelId.
    std::map<std::size_t, SpeedProfile> profiles;
  };

  std::vector<SimulatedDevice> devices;
  SimulationSettings settings;
  EventQueue events{};
  DeviceHealth health{devices.size()};
  /// By DeviceId: why the device was retired.
  std::vector<std::string> retirements = std::vector<std::string>(devices.size());
  ShareScheduler share;
  VirtualRanks ranks;
  /// By name.
  std::map<std::string, JobMemory> jobs{};
  std::uint64_t stages_opened = 0;
  /// When the master is next free.
  double now = 0;
};

/// Carries out one controller's commands, as the runtime's master would.
class VirtualJob {
 public:
  VirtualJob(ClaimId id, SimulatedJob job, VirtualCluster& cluster);

  void on_report(const VirtualRanks::Report& report);
  void carry_out_commands();
  /// Whether the ShareScheduler is to know of the job, if it has a claim.
  void set_shared(bool is_shared);

  const SimulatedJob spec;
  JobController controller;
  SimulatedResult result;
  /// At the start of its attempt.
  bool is_alone = true;
  /// As the event loop last noted it.
  double timer = 0;

 private:
  SpeedProfile& profile_of(std::size_t device);
  void on(const PrepareStage& command);
  void on(const StageOpened& command);
  void on(const Decisions& decisions) { cluster_.ranks.send(stage_, decisions, cluster_.now); }
  void on(const StageClosed& command);
  void on(CollectFromDevices);
  void on(const DeviceLeft& command);
  void on(const JobEnded& command);
  /// The others are about output, which no simulated job has.
  void on(const auto&) {}

  ClaimId id_;
  VirtualCluster& cluster_;
  VirtualCluster::JobMemory& memory_ = cluster_.jobs[spec.name];
  double arrived_ = cluster_.now;
  bool is_shared_ = false;
  std::string last_fault_;

  // Of one stage.
  std::shared_ptr<VirtualStage> stage_;
  std::optional<CachedPass> cached_;
  bool holds_output_ = false;
};

}  // namespace yoke::detail
