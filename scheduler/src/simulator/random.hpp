#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace yoke::detail {

/// The standard's distributions differ between libraries, and a seed must replay on any.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// In [0, 1).
  double share() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

  /// Log-normal, with a mean of 1 and a standard deviation of `spread`.
  double factor(double spread) {
    if (spread == 0) return 1;
    const double radius = std::sqrt(-2 * std::log1p(-share()));
    const double normal = radius * std::cos(2 * std::numbers::pi * share());
    const double variance = std::log1p(spread * spread);
    return std::exp(std::sqrt(variance) * normal - variance / 2);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace yoke::detail
