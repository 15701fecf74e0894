#pragma once

// Random clusters for the simulator, and the time that no scheduler could beat on them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <yoke/scheduler/simulator/simulator.hpp>

namespace yoke::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
  bool one_in(std::uint64_t cases) { return below(cases) == 0; }
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  double log_between(double low, double high) {
    return std::exp(between(std::log(low), std::log(high)));
  }

 private:
  std::mt19937_64 engine_;
};

/// The most work that `devices` can have done after `seconds`. Events are in order.
inline double work_by(const std::vector<detail::SimulatedDevice>& devices, double seconds) {
  double work = 0;
  for (const detail::SimulatedDevice& device : devices) {
    double since = 0;
    double factor = 1;
    for (const detail::EmulatedEvent& event : device.events) {
      if (event.at_seconds >= seconds) break;
      work += device.speeds.work_per_second * factor * (event.at_seconds - since);
      since = event.at_seconds;
      factor = event.fault == detail::EmulatedFault::none ? event.speed_factor : 0;
    }
    work += device.speeds.work_per_second * factor * (seconds - since);
  }
  return work;
}

/// With work that divides freely, and launches and messages that cost nothing.
inline double ideal_seconds(const std::vector<detail::SimulatedDevice>& devices, double work) {
  double low = 1e-9;
  double high = 1e9;
  for (int round = 0; round < 60; ++round) {
    const double middle = std::sqrt(low * high);
    (work_by(devices, middle) < work ? low : high) = middle;
  }
  return high;
}

struct RandomCluster {
  std::vector<detail::SimulatedDevice> devices;
  detail::SimulatedJob job;

  double ideal_seconds() const {
    return test::ideal_seconds(devices, static_cast<double>(job.items));
  }
};

/// 2 to 32 devices of at least 100 items a second and up to 50 to 1 apart, with launch costs of up
/// to 200 microseconds, that slow down by up to four times at any moment; 5 s of work in any shape.
/// The corners of those ranges are made likely.
inline RandomCluster random_cluster(std::uint64_t seed) {
  constexpr double seconds = 5;
  Dice dice(seed);
  const std::uint64_t count = 2 + dice.below(dice.one_in(3) ? 3 : 31);
  const double slowest = dice.one_in(4) ? 100 : dice.log_between(100, 1e6);
  const double spread = dice.one_in(3) ? 50 : dice.log_between(1, 50);
  const bool costly_launches = dice.one_in(4);
  const std::uint64_t per_rank = 1 + dice.below(4);

  RandomCluster cluster;
  for (std::uint64_t i = 0; i < count; ++i) {
    detail::SimulatedDevice& device = cluster.devices.emplace_back();
    device.rank = static_cast<detail::SiteId>(i / per_rank);
    device.speeds.work_per_second = slowest * dice.log_between(1, spread);
    device.speeds.overhead_seconds = costly_launches ? 200e-6 : dice.between(0, 200e-6);
    double at = dice.one_in(8) ? 0 : dice.between(0, 2 * seconds);
    for (std::uint64_t left = dice.below(4); left > 0 && at < 1.2 * seconds; --left) {
      const bool recovers = device.events.size() % 2 == 1 && dice.one_in(2);
      device.events.push_back({at, recovers ? 1 : dice.one_in(2) ? 0.25 : dice.between(0.25, 1)});
      at += dice.log_between(0.01, seconds);
    }
  }
  cluster.job.items = static_cast<std::uint64_t>(work_by(cluster.devices, seconds));
  cluster.job.shape = static_cast<detail::WorkShape>(dice.below(3));
  return cluster;
}

}  // namespace yoke::test
