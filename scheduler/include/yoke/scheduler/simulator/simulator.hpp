#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/job/job_controller.hpp>
#include <yoke/scheduler/model/emulated_timing.hpp>

namespace yoke::detail {

struct SimulatedDevice {
  /// The master is on the first.
  SiteId rank{};
  EmulatedSpeeds speeds{};
  std::vector<EmulatedEvent> events{};
  std::uint64_t memory_bytes = std::numeric_limits<std::uint64_t>::max();
  /// Unset for "auto".
  std::optional<std::uint32_t> streams{};
  /// As in StageDevice, and for each of its threads if it has any.
  std::uint64_t least_items = 1;
  ModelId model{};

  std::uint32_t threads() const { return static_cast<std::uint32_t>(speeds.threads); }
};

struct SimulationSettings {
  std::uint64_t seed = 1;
  /// The relative standard deviation of a batch's fixed cost, and of the time that its work takes.
  double noise = 0;
  /// Between ranks. A message takes the first, and a random part of the second.
  double message_seconds = 100e-6;
  double message_jitter_seconds = 0;
  /// For each completion, one at a time.
  double master_seconds = 5e-6;
  /// For input that another rank holds. Each device has a link of its own.
  double shipping_bytes_per_second = std::numeric_limits<double>::infinity();
  SharePolicy share_policy = SharePolicy::shortest;
};

/// Items that go wrong in a job's first stage. Both lists are in rising order.
struct SimulatedFaults {
  /// A batch with one of these throws: on `faulty_device` if that is set, and otherwise on any.
  std::vector<std::uint64_t> throwing_items{};
  std::optional<DeviceId> faulty_device{};
  /// A device sets these aside, and goes on.
  std::vector<std::uint64_t> rejected_items{};
  std::uint64_t max_failed_items = 0;
};

struct SimulatedJob {
  /// Where the output of a committed segment lies. A device's is collected on its rank.
  enum class Output : std::uint8_t { at_master, on_rank, on_device };

  /// Jobs of one name share what devices and the master have learned, and their cached input.
  std::string name{};
  std::uint64_t items = 0;
  std::uint64_t item_bytes = 0;
  WorkShape shape = WorkShape::uniform;
  bool cached = false;
  LaterPasses later_passes = LaterPasses::rebalance;
  /// A hung device is retired after this long.
  double timeout_seconds = 600;

  // As in StageSpec.
  double seal_seconds = 0;
  bool ordered = false;
  bool backups = true;
  std::vector<Holding> holdings{};
  std::shared_ptr<const CostHints> hints{};
  /// What the items really cost, in place of `shape`.
  std::shared_ptr<const CostHints> costs{};
  /// By DeviceId. If empty, those of the last job of this name.
  std::vector<SpeedProfile> profiles{};
  /// Called for each stage of each attempt.
  std::function<std::unique_ptr<Policy>()> make_policy = [] { return make_adaptive(); };

  /// Set for a job that shares the cluster with others.
  std::optional<Claim> claim{};
  /// By ModelId: items a second, in place of the devices' own. The job cannot run where that is 0.
  std::vector<double> model_speeds{};
  /// The items of each stage after the first.
  std::vector<std::uint64_t> later_stages{};
  Output output = Output::at_master;
  /// By stage, if the job resumes from a checkpoint.
  std::vector<StageCommits> resumed{};
  SimulatedFaults faults{};

  // These hear what a master would, and may be empty.
  std::function<void(std::size_t stage, const JobController::Committed&)> on_commit{};
  std::function<void(const ControllerCommand&)> on_command{};
  std::function<void(const HandOver&)> on_hand_over{};
};

struct SimulatedWork {
  /// Its speeds are of the last stage that it ran, and the rest is summed over all.
  DeviceTotals totals;
  /// Summed over its batches.
  double upload_seconds = 0;
  double compute_seconds = 0;
  std::uint64_t uploaded_bytes = 0;
  /// Batches of a cached input that were on the device, and that were not.
  std::uint64_t cache_hits = 0;
  std::uint64_t cache_misses = 0;
  /// Why the device left the job or never joined it; otherwise empty.
  std::string sat_out{};
};

struct SimulatedResult {
  /// From its arrival to its end.
  double seconds = 0;
  /// By DeviceId.
  std::vector<SimulatedWork> devices;
  /// Between different ranks.
  std::uint64_t messages = 0;
  std::uint64_t completions = 0;
  /// Unset if the simulation was stopped first.
  std::optional<JobEnded> ending{};

  bool complete() const { return ending && ending->reason == JobEnded::Reason::complete; }
};

/// Runs jobs through the real controller and schedulers, in virtual time, on devices that batch,
/// overlap and cache as emulated ones do. The same input and seed give the same run. Times are in
/// seconds since the simulator was made.
class Simulator {
 public:
  Simulator(const std::vector<SimulatedDevice>& devices, const SimulationSettings& settings);
  Simulator(Simulator&&) noexcept;
  ~Simulator();

  /// The job arrives at `time`, or now if that has passed. Jobs that overlap need a claim.
  ClaimId submit(SimulatedJob job, double time = 0);
  /// Runs until the jobs submitted since the last call have ended, or until stop(), and returns
  /// their results in that order. Throws what StageScheduler throws.
  std::vector<SimulatedResult> run();

  /// Has run() call `action` at `time`, on the master. It may call any of the following.
  void at(double time, std::function<void()> action);
  void set_suspended(ClaimId job, bool is_suspended);
  /// As before a checkpoint.
  void seal_all();
  /// The rank falls silent, and the master finds that out after `silent_seconds`.
  void lose_rank(SiteId rank, double silent_seconds, bool loses_input);
  /// As when the master dies. The simulator is of no more use.
  void stop();

  /// Gives a device other speeds from now on.
  void retime(DeviceId device, EmulatedSpeeds speeds, const std::vector<EmulatedEvent>& events);
  double now() const;

 private:
  class Master;

  std::unique_ptr<Master> master_;
};

}  // namespace yoke::detail
