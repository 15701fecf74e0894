// Policies under which a device takes its next task whenever it has room, to the very end.

#include <algorithm>

#include <yoke/scheduler/policy/policy.hpp>

#include "profiling.hpp"

namespace yoke::detail {
namespace {

constexpr std::uint64_t default_tasks_per_device = 100;

class Queue final : public Policy {
 public:
  explicit Queue(std::optional<std::uint64_t> task_items) : task_items_(task_items) {}

  std::uint64_t next_task_items(const StageView& stage, DeviceId device) override {
    const std::uint64_t usual =
        stage.total_items / (default_tasks_per_device * stage.devices.size());
    return task_items_.value_or(std::max(usual, stage[device].least_items));
  }

 private:
  std::optional<std::uint64_t> task_items_;
};

class Factoring final : public Policy {
 public:
  explicit Factoring(double factor) : factor_(factor) {}

  std::uint64_t next_task_items(const StageView& stage, DeviceId id) override {
    const DeviceView& device = stage[id];
    const auto devices = static_cast<double>(stage.usable_devices);
    const auto pending = static_cast<double>(stage.pending_items);
    if (!is_profiled(device) || !has_weights(stage)) {
      return profiling_task_items(stage, device, stage.pending_items / (8 * stage.usable_devices));
    }
    // A chunk is sized by the speeds at the moment it can start, so none waits in a queue.
    if (device.has_backlog()) return 0;

    if (pending <= round_ends_at_ || pending > round_ends_at_ + round_items_) {
      round_items_ = pending / factor_;
      round_ends_at_ = pending - round_items_;
    }
    const double weight = stage.total_speed > 0
                              ? std::min(device.speed.speed() / stage.total_speed, 1.0)
                              : 1 / devices;
    // Rounding its chunk up would let a slow device hold up the end.
    if (weight * pending < static_cast<double>(device.least_items) && weight * devices < 0.5 &&
        stage.busy_devices > 0)
      return 0;
    return std::max(clamp_items(weight * round_items_ + 1, 1, stage.pending_items),
                    device.least_items);
  }

 private:
  /// Whether all devices have been timed, or a tenth of the items has gone in waiting for that.
  bool has_weights(const StageView& stage) {
    for (; profiled_devices_ < stage.devices.size(); ++profiled_devices_) {
      const DeviceView& device = stage.devices[profiled_devices_];
      if (device.usable && !is_profiled(device)) {
        return stage.total_items - stage.pending_items >= stage.total_items / 10;
      }
    }
    return true;
  }

  double factor_;
  std::size_t profiled_devices_ = 0;
  double round_items_ = 0;
  /// The items that will be pending when the round has been handed out.
  double round_ends_at_ = 0;
};

}  // namespace

std::unique_ptr<Policy> make_queue(std::optional<std::uint64_t> task_items) {
  return std::make_unique<Queue>(task_items);
}

std::unique_ptr<Policy> make_factoring(double factor) {
  return std::make_unique<Factoring>(factor);
}

}  // namespace yoke::detail
