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

/// Guided self-scheduling: 10 ms of work, but at most half an equal share of what is left.
std::uint64_t guided(const yoke::StageStatus& stage, const yoke::DeviceStatus& device) {
  const auto slice = static_cast<std::uint64_t>(0.01 * device.items_per_second);
  const std::uint64_t half_share = stage.pending_items() / (2 * stage.device_count());
  return std::max(std::min(slice, half_share), device.least_items);
}

int main(int argc, char** argv) {
  yoke::register_policy("guided", guided);
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    std::cout << cluster.run(CountPrimes{}, yoke::range(2, 1'000'000)) << '\n';
  });
}
