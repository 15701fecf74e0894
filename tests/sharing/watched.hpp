#pragma once

// A job whose progress a test can see.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include <yoke/yoke.hpp>

#include "runtime/jobs.hpp"

namespace yoke::test {

/// How often the Watched job with each number has mapped an item.
inline std::array<std::atomic<std::uint64_t>, 4> items_mapped;

struct Watched {
  using Value = std::uint64_t;
  using Reduce = Sum;

  std::size_t number = 0;
  std::uint64_t unlucky = ~std::uint64_t{0};

  void map(std::uint64_t item, auto& emit) const {
    if (item == unlucky) throw Error("unlucky");
    ++items_mapped.at(number);
    emit(item);
  }
};

/// The same with keys, whose segments stay open for long.
struct WatchedKeys {
  using Key = std::uint64_t;
  using Value = std::uint64_t;
  using Reduce = Sum;

  std::size_t number = 0;

  void map(std::uint64_t item, auto& emit) const {
    ++items_mapped.at(number);
    emit(item % 1000, item);
  }
};

inline std::uint64_t total_of(const Dataset<Tuple<std::uint64_t, std::uint64_t>>& sums) {
  std::uint64_t total = 0;
  for (const auto& [key, sum] : sums.collect()) total += sum;
  return total;
}

inline void await_items(std::size_t number, std::uint64_t count) {
  while (items_mapped.at(number) < count) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// 150,000 items a second in all.
inline constexpr const char* three_slow_devices =
    "emulate=[{rank=0, speed=8e4}, {rank=1, speed=5e4}, {rank=2, speed=2e4}]";
/// For a job that must not end by itself.
inline constexpr std::uint64_t endless = std::uint64_t{1} << 40;

}  // namespace yoke::test
