#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include <yoke/api/annotations.hpp>

namespace yoke {

/// A stream of random numbers that depends only on a seed and an item's number, and has the same
/// bits on every CPU and GPU. Make one in `map`, so that an item draws the same each time it runs.
/// The generator is Philox4x32-10 (Salmon and others, 2011), which is not for secrets.
class Random {
 public:
  YOKE_HD Random(std::uint64_t seed, std::uint64_t item) : seed_(seed), item_(item) {}

  /// Any 64 bits, all equally likely.
  YOKE_HD std::uint64_t bits() {
    if (draws_++ % 2 == 1) return spare_bits_;
    std::uint32_t words[4] = {low(draws_ / 2), high(draws_ / 2), low(item_), high(item_)};
    std::uint32_t key[2] = {low(seed_), high(seed_)};
    for (int round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xd2511f53} * words[0];
      const std::uint64_t second = std::uint64_t{0xcd9e8d57} * words[2];
      words[0] = high(second) ^ words[1] ^ key[0];
      words[1] = low(second);
      words[2] = high(first) ^ words[3] ^ key[1];
      words[3] = low(first);
      key[0] += 0x9e3779b9;
      key[1] += 0xbb67ae85;
    }
    spare_bits_ = std::uint64_t{words[3]} << 32 | words[2];
    return std::uint64_t{words[1]} << 32 | words[0];
  }

  /// A multiple of 2^-53 from 0 up to, and not including, 1.
  YOKE_HD double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// From `begin` up to `end`, which only rounding can reach.
  YOKE_HD double uniform(double begin, double end) {
    return std::fma(uniform(), end - begin, begin);
  }

  YOKE_HD double normal(double mean = 0, double deviation = 1) {
    has_spare_normal_ = !has_spare_normal_;
    if (!has_spare_normal_) return std::fma(spare_normal_, deviation, mean);
    // Marsaglia's polar method, which makes two at a time.
    while (true) {
      const double x = uniform(-1, 1);
      const double y = uniform(-1, 1);
      const double square = std::fma(x, x, y * y);
      if (square >= 1 || square == 0) continue;
      const double stretch = std::sqrt(-2 * portable_log(square) / square);
      spare_normal_ = y * stretch;
      return std::fma(x * stretch, deviation, mean);
    }
  }

 private:
  YOKE_HD static std::uint32_t low(std::uint64_t word) { return static_cast<std::uint32_t>(word); }
  YOKE_HD static std::uint32_t high(std::uint64_t word) { return low(word >> 32); }

  /// For a positive, normal number. CUDA and the C library round `log` differently, so this sums
  /// the series of log(m) = 2 atanh((m - 1) / (m + 1)), for an `m` within a factor of sqrt(2) of 1.
  YOKE_HD static double portable_log(double number) {
    constexpr std::int64_t bits_of_root_of_half = 0x3fe6a09e667f3bcd;
    std::int64_t bits = 0;
    std::memcpy(&bits, &number, sizeof bits);
    const std::int64_t exponent = (bits - bits_of_root_of_half) >> 52;
    bits -= exponent << 52;
    std::memcpy(&number, &bits, sizeof bits);

    const double ratio = (number - 1) / (number + 1);
    double series = 0;
    for (int power = 21; power > 0; power -= 2)
      series = std::fma(series, ratio * ratio, 2.0 / power);
    return std::fma(static_cast<double>(exponent), 0x1.62e42fefa39efp-1, series * ratio);
  }

  std::uint64_t seed_;
  std::uint64_t item_;
  std::uint64_t draws_ = 0;
  std::uint64_t spare_bits_ = 0;
  double spare_normal_ = 0;
  bool has_spare_normal_ = false;
};

}  // namespace yoke
