#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "report/timeline.hpp"

namespace yoke::detail {

/// What the cluster's time can go to. docs/internals/reporting.md defines each.
enum class Use : std::uint8_t {
  work,
  start_up,
  reading,
  copies,
  waiting,
  tail,
  redone,
  lost_devices,
  driver,
  idle_threads
};
/// By Use: its field in the report.
inline constexpr std::array<std::string_view, 10> use_names{
    "work", "start_up", "reading",      "copies", "waiting",
    "tail", "redone",   "lost_devices", "driver", "idle_threads"};

/// Seconds of the whole cluster, to which each device adds in proportion to its speed.
struct TimeBudget {
  std::array<double, use_names.size()> seconds{};

  double& operator[](Use use) { return seconds[static_cast<std::size_t>(use)]; }
  double operator[](Use use) const { return seconds[static_cast<std::size_t>(use)]; }
  double total() const { return std::reduce(seconds.begin(), seconds.end()); }
  double share(Use use) const { return (*this)[use] / total(); }
  void operator+=(const TimeBudget& more) {
    for (std::size_t i = 0; i < seconds.size(); ++i) seconds[i] += more.seconds[i];
  }
};

/// What one device did in one stage.
struct DeviceAccount {
  std::optional<double> first_start{};
  double last_end = 0;
  /// When it left the stage early.
  std::optional<double> left_at{};
  /// Whether kept or not, for its speed. The work is in items of the mean hinted cost.
  double finished_work = 0;
  double compute_seconds = 0;
  /// The sum of its tasks, once their fate is known.
  WorkSpan settled{};
  /// The part of its tasks' time for which a thread was idle, in the mean. No WorkSpan counts it.
  double idle_thread_seconds = 0;
  /// Of a CPU that takes part.
  std::uint32_t threads = 0;
};

struct StageBudget {
  TimeBudget budget;
  /// By DeviceId: its part of Use::work.
  std::vector<double> work_seconds;
  std::size_t measured_devices = 0;
};

/// Divides the time from `start` to `end`. A CPU's speed is known only as well as uneven items show
/// it, so each is taken to have done `usual_work` more, at the mean speed of all CPUs' threads.
StageBudget divide_stage(std::span<const DeviceAccount> devices, double start, double end,
                         double usual_work = 0);

/// For a stage that shared `devices` with others, whose idle time there was not its own.
StageBudget busy_part_of(const StageBudget& stage, std::size_t devices);

}  // namespace yoke::detail
