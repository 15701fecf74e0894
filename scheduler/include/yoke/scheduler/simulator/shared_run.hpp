#pragma once

#include <functional>
#include <string>
#include <vector>

#include <yoke/scheduler/share/share_scheduler.hpp>
#include <yoke/scheduler/simulator/simulator.hpp>

namespace yoke::detail {

struct ArrivingJob {
  /// Jobs of one name start from the speeds that earlier ones showed.
  std::string name;
  double arrival_seconds = 0;
  std::uint64_t items = 0;
  Claim claim{};
  /// By ModelId: items a second, which the schedulers are not told. It cannot run where that is 0.
  std::vector<double> speeds{};
  double seal_seconds = 0;
};

struct SharedJobResult {
  double end_seconds = 0;
  /// Both by DeviceId.
  std::vector<std::uint64_t> items;
  std::vector<double> busy_seconds;
};

struct SharedRunSpec {
  /// By DeviceId. Each runs one job at a time.
  std::vector<ModelId> models;
  SharePolicy policy = SharePolicy::shortest;
  SimulationSettings settings{};
  double overhead_seconds = EmulatedSpeeds{}.overhead_seconds;
  /// Both are given an index into the jobs.
  std::function<void(std::size_t, const Ledger::Segment&, double now)> on_commit{};
  std::function<void(std::size_t, const HandOver&, double now)> on_hand_over{};
};

/// Runs `jobs`, which are in order of arrival, through the real schedulers in virtual time, on the
/// simulator's devices. Each job must be able to run on some device.
std::vector<SharedJobResult> simulate_sharing(const SharedRunSpec& spec,
                                              const std::vector<ArrivingJob>& jobs);

}  // namespace yoke::detail
