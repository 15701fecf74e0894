#include <algorithm>

#include <yoke/scheduler/policy/policy.hpp>

#include "profiling.hpp"
#include "task_length.hpp"

namespace yoke::detail {
namespace {

/// A task that rests on a guessed speed takes at most this part of the device's share.
constexpr double guessed_share = 1.0 / 64;
/// A device starts a stage with a few tiny batches. Past this fixed cost they take seconds, which
/// would pass for the fixed cost of a large first task. So tasks then grow with the batches.
constexpr double most_guessed_fixed_seconds = 0.25;

std::uint64_t whole_items(const StageView& stage, const DeviceView& device, double work) {
  // The margin keeps rounding from costing a task its last item.
  return std::max(clamp_items(stage.items_in(work) + 1e-3, 1, stage.pending_items),
                  device.least_items);
}

bool has_room(const StageView& stage, const DeviceView& device, double room_seconds) {
  // As the forecast reckons it, which gave each pending item to some device.
  const double least_seconds =
      device.speed.seconds_for(static_cast<double>(device.least_items) * stage.work_of(1));
  return least_seconds <= room_seconds * (1 + 1e-6) + 1e-9;
}

/// The smallest task, behind a much larger one, shows what the fixed cost is now.
bool checks_fixed_cost(const DeviceView& device, double room_seconds) {
  return device.speed.fixed().wants_probe() && room_seconds > 100 * device.speed.fixed_seconds() &&
         !device.queue.empty() && device.queue.back().task.range.size() >= 4 * device.least_items;
}

/// A device that looks too slow to help gets the smallest task again: at once if one task was all
/// the evidence, and then after idling for a part of the time left. A backup makes that harmless.
bool probes_again(const StageView& stage, const DeviceView& device) {
  const double seconds_left = stage.end - stage.now;
  const bool has_time = seconds_left > 10 * stage.grace_seconds &&
                        stage.pending_items / 2 > stage.usable_devices * device.least_items;
  return stage.backups && device.queue.empty() && has_time &&
         (device.speed.samples() < 2 || stage.now - device.since >= seconds_left / 4);
}

/// An idle thread takes an item unless others would finish it sooner. Where items are uneven, a
/// device that looks slow may only have had dear ones.
bool has_room_for_single(const StageView& stage, const DeviceView& device) {
  constexpr double margin = 1.05;
  const double work = stage.work_of(device.thread_items());
  return stage.least_serial_seconds(device, work) <=
         margin * std::max(stage.end - stage.now, stage[stage.quickest].serial_seconds(work));
}

class Adaptive final : public Policy {
 public:
  explicit Adaptive(const AdaptiveSettings& settings) : settings_(settings) {}

  bool allows_rescues() const override { return true; }
  bool allows_sharing() const override { return true; }
  bool takes_single_items() const override { return true; }

  std::uint64_t next_task_items(const StageView& stage, DeviceId id) override {
    const DeviceView& device = stage[id];
    const SpeedModel& speed = device.speed;
    const double room_seconds = stage.end - stage.now - stage.backlog_seconds(device);
    const bool is_new = device.assigned_items == 0;
    // Stay out of the tail: take nothing that others would finish sooner.
    const bool is_single = stage.offer.is_single;
    if (!is_new &&
        !(is_single ? has_room_for_single(stage, device) : has_room(stage, device, room_seconds))) {
      const bool is_last_resort = stage.busy_devices == 0 && id == stage.fastest;
      return is_last_resort || probes_again(stage, device) ? device.least_items : 0;
    }
    if (is_single) return device.thread_items();
    if (!speed.measured()) return device.has_backlog() ? 0 : first_task_items(stage, device);

    const double seconds = task_seconds(settings_, stage, device, room_seconds);
    const double wanted = (seconds - speed.fixed_seconds()) * speed.cautious_speed();
    const double trusted = most_task_growth * speed.largest_work();
    // A task queued now would be no larger than the one that is running.
    if (wanted > trusted) return device.has_backlog() ? 0 : whole_items(stage, device, trusted);
    if (checks_fixed_cost(device, room_seconds)) return device.least_items;
    return whole_items(stage, device, wanted);
  }

 private:
  std::uint64_t first_task_items(const StageView& stage, const DeviceView& device) const {
    // Without backups, nothing would mend a wrong guess.
    if (!device.speed.known() || !stage.backups) return device.least_items;
    if (device.speed.fixed_seconds() > most_guessed_fixed_seconds) return device.least_items;
    const double speed = device.speed.speed();
    const double seconds = task_seconds(settings_, stage, device, stage.end - stage.now);
    const double share = speed / std::max(stage.total_speed, speed);
    const double most_items = guessed_share * share * static_cast<double>(stage.pending_items);
    return std::min(whole_items(stage, device, seconds * speed),
                    std::max(clamp_items(most_items, 1, stage.pending_items), device.least_items));
  }

  AdaptiveSettings settings_;
};

}  // namespace

std::unique_ptr<Policy> make_adaptive(const AdaptiveSettings& settings) {
  return std::make_unique<Adaptive>(settings);
}

}  // namespace yoke::detail
