// own_policy --yoke-config own_policy.toml: counts primes under a balancing policy of its own.

#include <algorithm>
#include <cstdint>
#include <iostream>

#include <yoke/yoke.hpp>

struct CountPrimes {
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(std::uint64_t number, auto& emit) const {
    std::uint64_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) emit(1);
  }
};

/// Guided self-scheduling: half of the device's share, by speed, of what is left. A task is no
/// larger than all the device's earlier ones together, so an early, wrong speed costs little.
std::uint64_t guided(const yoke::StageStatus& stage, const yoke::DeviceStatus& device) {
  if (device.items_per_second == 0) return device.least_items;
  double total_speed = 0;
  for (std::size_t i = 0; i < stage.device_count(); ++i) {
    if (stage.device(i).usable) total_speed += stage.device(i).items_per_second;
  }
  const double share = device.items_per_second / total_speed;
  const auto items =
      static_cast<std::uint64_t>(share / 2 * static_cast<double>(stage.pending_items()));
  return std::max(std::min(items, device.assigned_items), device.least_items);
}

int main(int argc, char** argv) {
  yoke::register_policy("guided", guided);
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    std::cout << cluster.run(CountPrimes{}, yoke::range(2, 1'000'000)) << '\n';
  });
}
