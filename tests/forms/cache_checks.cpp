// Cached inputs, and the data that NCCL carries.

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "forms/checks.hpp"

namespace yoke::test {
namespace {

struct Lengths {
  using Key = std::uint64_t;
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(Tuple<Text, std::uint64_t> item, auto& emit) const {
    emit(get<0>(item).size(), get<1>(item) + emit.position().index);
  }
};

struct Echo {
  using Value = Text;

  YOKE_HD void map(Tuple<Text, std::uint64_t> item, auto& emit) const { emit(get<0>(item)); }
};

void check_cached_passes(const Cluster& cluster) {
  std::vector<std::string> texts;
  std::map<std::uint64_t, std::uint64_t> expected;
  for (std::uint64_t i = 0; i < 4000; ++i) {
    expected[texts.emplace_back(scramble(i) % 40, static_cast<char>('a' + i % 26)).size()] +=
        2 * i + 7;
  }
  const auto input = cluster.cache(zip(dataset(texts), range(7, 4007)));
  for (int pass = 0; pass < 3; ++pass) {
    std::map<std::uint64_t, std::uint64_t> sums;
    for (const auto& [length, sum] : cluster.run(Lengths{}, input).collect()) sums[length] += sum;
    expect(sums == expected, "sums");
    expect(collect_as<std::string>(cluster.run(Echo{}, input)) == texts, "order");
  }
}

void check_jobs_at_once(const Cluster& cluster) {
  const std::vector<std::string> texts(3000, "abc");
  const auto input = cluster.cache(zip(dataset(texts), range(texts.size())));
  const Cluster small = cluster.with({.device_memory_bytes = 2 << 20});
  for (int pass = 0; pass < 2; ++pass) {
    const auto echo = small.submit(Echo{}, input);
    const auto sums = {small.submit(Lengths{}, input), small.submit(Lengths{}, input)};
    echo.suspend();
    for (const auto& job : sums) {
      std::uint64_t total = 0;
      for (const auto& [length, sum] : job.wait().collect()) total += sum;
      expect(total == texts.size() * (texts.size() - 1), "sum");
    }
    expect(collect_as<std::string>(echo.wait()) == texts, "order");
  }
}

struct Checksum {
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(std::uint64_t item, auto& emit, Span<std::uint32_t> numbers,
                   const Rows<Text>& names) const {
    emit(std::uint64_t{numbers[item]} * static_cast<std::uint64_t>(names[item % names.size()][0]));
  }
};

void check_large_side_data(const Cluster& cluster) {
  std::vector<std::uint32_t> numbers(20'000);
  const std::vector<std::string> names{"a", "bb", "ccc"};
  std::uint64_t expected = 0;
  for (std::uint64_t i = 0; i < numbers.size(); ++i)
    expected += (numbers[i] = scramble(i)) * ('a' + i % 3);
  expect(cluster.run(Checksum{}, range(numbers.size()), numbers, names) == expected, "checksum");
}

template <class Number, class Reducer>
struct Spread {
  using Value = Number;
  using Reduce = Reducer;

  static int key_count() { return 5000; }
  YOKE_HD static Number value_of(std::uint64_t item) {
    return static_cast<Number>(static_cast<int>(scramble(item) % 2000) - 1000);
  }
  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    emit(scramble(3 * item) % 5000, value_of(item));
  }
};

template <class Number, class Reducer>
void check_spread(const Cluster& cluster) {
  using Job = Spread<Number, Reducer>;
  std::vector<Number> expected(5000, Reducer::template identity<Number>());
  for (std::uint64_t i = 0; i < 12'000; ++i)
    Reducer::merge(expected[scramble(3 * i) % 5000], Job::value_of(i));
  expect(collect_as<Number>(cluster.run(Job{}, range(12'000))) == expected, "cells");
}

void check_large_dense_results(const Cluster& cluster) {
  check_spread<double, Sum>(cluster);
  check_spread<std::int32_t, Min>(cluster);
  check_spread<std::uint64_t, Max>(cluster);
}

#if YOKE_BUILDS_KERNELS
template <class Emit>
__global__ void emit_items(Span<std::uint64_t> items, Emit emit) {
  unsigned long long sum = 0;
  for (std::size_t i = threadIdx.x; i < items.size(); i += blockDim.x) sum += items[i];
  emit(sum);
}
#endif

/// Adds its items up, slowly on the GPUs of even ordinal or on the others.
struct Lopsided {
  using Value = std::uint64_t;
  using Reduce = Sum;

  int slow_parity;

  static Needs needs() { return {.blocking = true, .max_batch = 200}; }
  YOKE_HD void map(std::uint64_t item, auto& emit) const { emit(item); }
#if YOKE_BUILDS_KERNELS
  static int setup(const GpuDevice& device) { return device.ordinal; }
  void map_batch(GpuBatch<std::uint64_t>& batch, auto& emit, int ordinal) const {
    auto emitter = emit.for_kernel();
    const Span<std::uint64_t> items = batch.items();
    const auto start = std::chrono::steady_clock::now();
    launch(emit_items<decltype(emitter)>, {1, 32, 0, batch.stream()}, items, emitter);
    if (ordinal % 2 != slow_parity) return;
    // Several times slower, however slow the machine is.
    cudaStreamSynchronize(batch.stream());
    std::this_thread::sleep_for(8 * (std::chrono::steady_clock::now() - start) +
                                std::chrono::microseconds(40) * batch.size());
  }
#endif
};

struct SampleBytes {
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD static std::uint64_t byte_at(std::uint64_t index) {
    return index * 0x9e3779b97f4a7c15 >> 56;
  }
  /// Each item checks a mebibyte.
  YOKE_HD void map(std::uint64_t item, auto& emit, Span<std::uint8_t> bytes) const {
    std::uint64_t right = 0;
    for (std::uint64_t i = item << 20; i < (item + 1) << 20 && i < bytes.size(); ++i) {
      right += bytes[i] == byte_at(i) ? 1 : 0;
    }
    emit(right);
  }
};

}  // namespace

void check_moving_blocks(const Cluster& cluster) {
  const auto input = cluster.cache(range(3000));
  for (int pass = 0; pass < 14; ++pass) {
    expect(cluster.run(Lopsided{pass < 5 ? 0 : 1}, input) == std::uint64_t{3000} * 2999 / 2, "sum");
  }
}

void check_large_broadcast(const Cluster& cluster) {
  constexpr std::uint64_t size = (std::uint64_t{1} << 31) + 1;
  std::vector<std::uint8_t> bytes(size);
  for (std::uint64_t i = 0; i < size; ++i)
    bytes[i] = static_cast<std::uint8_t>(SampleBytes::byte_at(i));
  expect(cluster.run(SampleBytes{}, range((size >> 20) + 1), std::move(bytes)) == size, "bytes");
}

std::vector<FormCheck> cache_checks() {
  return {{"cached passes", check_cached_passes}, {"jobs at once", check_jobs_at_once}};
}

std::vector<FormCheck> peer_checks() {
  return {{"large side data", check_large_side_data},
          {"large dense results", check_large_dense_results}};
}

}  // namespace yoke::test
