#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <yoke/scheduler/policy/policy.hpp>

#include "profiling.hpp"

namespace yoke::detail {
namespace {
double env(const char* n, double d) {
  const char* v = std::getenv(n);
  return v ? std::atof(v) : d;
}

/// A task of t seconds loses fixed / t to its launch. If its device or its items turn out slower
/// than believed, it loses some multiple of t / (time left). The sum is least near
/// t = sqrt(balance * fixed * time left).
const double balance = env("C", 20);
/// What a task costs the hosts, even where the device shows no fixed cost.
const double least_fixed_seconds = env("F", 50e-6);
/// Near the end a task takes this share of the time left, but is worth several fixed costs.
const double tail_share = env("T", 1.0 / 3);
const double shortest_task_fixed_costs = env("S", 8);
/// Keeps the master under half busy, at 5 microseconds a completion.
constexpr double master_seconds_per_device = 10e-6;
/// Until the fixed cost is known, tasks grow this much, up to a share of the time left.
constexpr double probe_growth = 4.5;
constexpr double probe_share_of_time_left = 1.0 / 4;
constexpr std::uint64_t most_probes = 4;
/// A task that rests on a guessed speed takes at most this part of the device's share.
constexpr double guessed_share = 1.0 / 64;
const double young_growth = env("G", 1);

class Adaptive final : public Policy {
 public:
  explicit Adaptive(const AdaptiveSettings& settings) : settings_(settings) {}

  bool allows_backups() const override { return true; }

  std::uint64_t next_task_items(const StageView& stage, DeviceId id) override {
    const DeviceView& device = stage[id];
    const SpeedModel& speed = device.speed;
    const double room_seconds = stage.end - stage.now - stage.backlog_seconds(device);
    if (!speed.measured()) {
      // One whose items now come from afar is measured anew, but not at the very end.
      const bool too_late = device.assigned_items > 0 && !fits(stage, device, room_seconds);
      return device.queue.empty() && !too_late ? first_task_items(stage, device) : 0;
    }

    // Stay out of the tail: take nothing that others would finish sooner.
    if (!fits(stage, device, room_seconds)) {
      return wants_probe(stage, device) ? device.least_items : 0;
    }

    const double seconds = task_seconds(stage, device, room_seconds);
    const double wanted = (seconds - speed.fixed_seconds()) * speed.cautious_speed();
    const double trusted = most_task_growth * speed.largest_work();
    // A task queued now would be no larger than the one that is running.
    if (wanted > trusted && !device.queue.empty()) return 0;
    return whole_items(stage, device, std::min(wanted, trusted));
  }

 private:
  static std::uint64_t whole_items(const StageView& stage, const DeviceView& device, double work) {
    // The margin keeps rounding from costing a task its last item.
    return std::max(clamp_items(stage.items_in(work) + 1e-3, 1, stage.pending_items),
                    device.least_items);
  }

  static bool fits(const StageView& stage, const DeviceView& device, double room_seconds) {
    const double least_seconds = device.speed.seconds_for(stage.work_of(device.least_items));
    return least_seconds <= room_seconds * (1 + 1e-6) + 1e-9;
  }

  /// A device that was written off gets the smallest task again, whenever it has idled for as long
  /// as is left. That costs nothing where a backup can take the task over.
  static bool wants_probe(const StageView& stage, const DeviceView& device) {
    const double seconds_left = stage.end - stage.now;
    const bool has_time = seconds_left > 10 * stage.grace_seconds &&
                          stage.pending_items / 2 > stage.usable_devices * device.least_items;
    return stage.backups && device.queue.empty() && has_time &&
           (device.speed.samples() < 2 || stage.now - device.since >= seconds_left / 4);
  }

  std::uint64_t first_task_items(const StageView& stage, const DeviceView& device) const {
    // Without backups, nothing would mend a wrong guess.
    if (!device.speed.known() || !stage.backups) return device.least_items;
    const double share = device.speed.speed() / std::max(stage.total_speed, device.speed.speed());
    const double work = task_seconds(stage, device, stage.end - stage.now) * device.speed.speed();
    const double most_items = guessed_share * share * static_cast<double>(stage.pending_items);
    return std::min(whole_items(stage, device, work),
                    std::max(clamp_items(most_items, 1, stage.pending_items), device.least_items));
  }

  /// `room_seconds` is from the end of the device's backlog to the end of the stage.
  double task_seconds(const StageView& stage, const DeviceView& device, double room_seconds) const {
    const SpeedModel& speed = device.speed;
    const double master_seconds =
        master_seconds_per_device * static_cast<double>(stage.usable_devices);
    const double fixed =
        std::max({speed.fixed_seconds(), least_fixed_seconds, master_seconds / 10});
    double seconds = std::min({settings_.task_scale * std::sqrt(balance * fixed * room_seconds),
                               tail_share * room_seconds, settings_.max_task_seconds});
    seconds = std::max({seconds, settings_.min_task_seconds, master_seconds,
                        shortest_task_fixed_costs * speed.fixed_seconds()});
    // What looks like one slow item may be nearly all fixed cost. Only a larger task can tell.
    if (!speed.knows_fixed_cost() && speed.samples() < most_probes) {
      seconds = std::max(seconds, std::min(probe_growth * speed.quickest_seconds(),
                                           probe_share_of_time_left * room_seconds));
    }
    // The last task ends with the stage, and leaves no sliver.
    return room_seconds < 1.5 * seconds ? room_seconds : seconds;
  }

  AdaptiveSettings settings_;
};

}  // namespace

std::unique_ptr<Policy> make_adaptive(const AdaptiveSettings& settings) {
  return std::make_unique<Adaptive>(settings);
}

}  // namespace yoke::detail
