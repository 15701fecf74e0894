#include "task_length.hpp"

#include <algorithm>
#include <cmath>

namespace yoke::detail {
namespace {

/// A task of t seconds loses fixed / t to its launch. If its device or its items turn out slower
/// than believed, it loses some multiple of t / (time left). The sum is least near
/// t = sqrt(balance * fixed * time left).
constexpr double balance = 20;
/// Launches cost little in a task of this many fixed costs. A longer one is only a small part of
/// the time left, which it can overrun many times over without holding up the end.
constexpr double ample_fixed_costs = 150;
constexpr double ample_share = 1.0 / 40;
/// And it comes about step by step, since the time left is only a belief too.
constexpr double ample_growth = 2.2;
/// Near the end a task takes this share of the time left, but is worth several fixed costs.
constexpr double tail_share = 1.0 / 3;
constexpr double fewest_fixed_costs = 8;

/// What a task costs the hosts, even where the device shows no fixed cost.
constexpr double least_fixed_seconds = 50e-6;
/// Keeps the master under half busy, at 5 microseconds a completion.
constexpr double master_seconds_per_device = 10e-6;

/// Until the fixed cost is known, tasks grow this much, up to a share of the time left.
constexpr double probe_growth = 4.5;
constexpr double probe_share = 1.0 / 4;
constexpr std::uint64_t most_probes = 4;

}  // namespace

double task_seconds(const AdaptiveSettings& settings, const StageView& stage,
                    const DeviceView& device, double room_seconds) {
  const SpeedModel& speed = device.speed;
  const double master_seconds =
      master_seconds_per_device * static_cast<double>(stage.usable_devices);
  const double fixed = std::max({speed.fixed_seconds(), master_seconds / 10,
                                 std::clamp(speed.fixed().quickest_seconds(), least_fixed_seconds,
                                            FixedCost::usual_seconds)});
  const double last_seconds =
      device.queue.empty()
          ? speed.last_seconds()
          : StageView::seconds_for(device, std::ranges::max(device.queue, {}, &QueuedTask::work));

  const double scale = settings.task_scale;
  const double ample =
      std::max(scale * ample_fixed_costs * fixed,
               std::min(scale * ample_share * room_seconds, ample_growth * last_seconds));
  double seconds = std::min({scale * std::sqrt(balance * fixed * room_seconds), ample,
                             tail_share * room_seconds, settings.max_task_seconds});
  seconds = std::max({seconds, settings.min_task_seconds, master_seconds,
                      fewest_fixed_costs * speed.fixed_seconds()});
  // What looks like one slow item may be nearly all fixed cost. Only a larger task can tell.
  if (!speed.fixed().fitted() && speed.samples() < most_probes) {
    seconds = std::max(seconds, std::min(probe_growth * speed.fixed().quickest_seconds(),
                                         probe_share * room_seconds));
  } else if (speed.fixed().wants_probe() && device.queue.size() == 1 &&
             device.queue.back().task.range.size() < 4 * device.least_items) {
    seconds =
        std::max(seconds, std::min(probe_growth * last_seconds, 2 * ample_share * room_seconds));
  }
  // The last task ends with the stage, and leaves no sliver.
  return room_seconds < 1.5 * seconds ? room_seconds : seconds;
}

}  // namespace yoke::detail
