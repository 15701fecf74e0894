#pragma once

// Random policies, devices and jobs, as awkward as they come.

#include "scheduler/simulation.hpp"

namespace yoke::detail {

using test::Dice;

inline std::unique_ptr<Policy> any_policy(Dice& dice, std::size_t devices, std::uint64_t items) {
  std::vector<double> weights(devices);
  for (double& weight : weights) weight = static_cast<double>(dice.below(4));
  switch (dice.below(10)) {
    case 0:
      return make_equal();
    case 1:
      return make_weighted(weights);
    case 2:
      return make_proportional(dice.between(0.001, 1));
    case 3:
      return make_queue(1 + items / (1 + dice.below(200)));
    case 4:
      return make_factoring(dice.log_between(1.05, 16));
    case 5:
      return make_adaptive({.task_scale = dice.log_between(0.05, 20)});
    default:
      return make_adaptive();
  }
}

/// The first never fails. Any may be thousands of times slower than another, for a while or for
/// good.
inline std::vector<SimulatedDevice> unruly_devices(Dice& dice, double speed, double seconds) {
  std::vector<SimulatedDevice> devices(1 + dice.below(dice.one_in(10) ? 40 : 6));
  const bool all_wide = dice.one_in(4);
  for (SimulatedDevice& device : devices) {
    if (all_wide || dice.one_in(5)) device.least_items = std::uint64_t{2} << dice.below(12);
    const bool is_first = &device == &devices.front();
    device.rank = static_cast<SiteId>(dice.below(4));
    device.speeds = {is_first ? speed : speed * dice.log_between(1e-4, 10),
                     dice.log_between(1e-6, 1e-2)};
    if (dice.one_in(3)) device.speeds.threads = 1 + dice.below(dice.one_in(4) ? 64 : 4);
    if (dice.one_in(3)) device.streams = 1 + dice.below(4);
    for (std::uint64_t events = dice.below(4); events > 0; --events) {
      const bool fails = !is_first && dice.one_in(3);
      const EmulatedFault fault = dice.one_in(2) ? EmulatedFault::hang : EmulatedFault::error;
      device.events.push_back({dice.between(0, seconds),
                               dice.log_between(is_first ? 0.1 : 1e-3, 10),
                               fails ? fault : EmulatedFault::none});
    }
  }
  return devices;
}

/// A job rightly fails if both hang on the same items.
inline bool two_may_hang(const std::vector<SimulatedDevice>& devices) {
  return std::ranges::count_if(devices, [](const SimulatedDevice& device) {
           return std::ranges::count(device.events, EmulatedFault::hang, &EmulatedEvent::fault) > 0;
         }) > 1;
}

inline SimulatedJob unruly_job(Dice& dice, std::uint64_t items, std::size_t devices,
                               double seconds) {
  SimulatedJob job{.items = items,
                   .shape = static_cast<WorkShape>(dice.below(5)),
                   .cached = dice.one_in(4),
                   .later_passes = static_cast<LaterPasses>(dice.below(5) % 3),
                   .timeout_seconds = seconds * dice.log_between(0.1, 100),
                   .seal_seconds = dice.one_in(3) ? dice.log_between(1e-5, 1) : 0,
                   .ordered = dice.one_in(4),
                   .backups = !dice.one_in(4)};
  for (std::uint64_t end = 0; items > 0 && end < items && (end > 0 || dice.one_in(3));) {
    end += dice.one_in(6) ? items - end : 1 + dice.below(items - end);
    job.holdings.push_back({end, static_cast<SiteId>(dice.below(5))});
  }
  if (dice.one_in(8)) {
    job.hints = std::make_shared<CostHints>(
        items, [period = 1 + dice.below(items + 1)](std::uint64_t item) {
          return static_cast<double>(period % 2 == 0 ? item : item / period % 3 * 50);
        });
  }
  for (std::size_t i = 0; i < devices && (i > 0 || dice.one_in(4)); ++i) {
    job.profiles.push_back({dice.log_between(1e-6, 1e15), dice.log_between(1e-9, 100)});
  }
  return job;
}

}  // namespace yoke::detail
