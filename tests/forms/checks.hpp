#pragma once

// Every job form against a sequential reference. Free of GoogleTest, so that nvcc can build the
// same checks for real GPUs. A check throws when it fails.

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <yoke/yoke.hpp>

namespace yoke::test {

struct FormCheck {
  const char* name;
  void (*run)(const Cluster&);
};

std::vector<FormCheck> reduce_checks();
std::vector<FormCheck> keyed_checks();
std::vector<FormCheck> sum_checks();
std::vector<FormCheck> exact_checks();
std::vector<FormCheck> transform_checks();
std::vector<FormCheck> chain_checks();
std::vector<FormCheck> helper_checks();
std::vector<FormCheck> batch_checks();
std::vector<FormCheck> cache_checks();
std::vector<FormCheck> operator_checks();
std::vector<FormCheck> tile_checks();
std::vector<FormCheck> prepare_checks();
/// Each takes one of NCCL's paths, on a node with several GPUs and a low nccl.min_bytes.
std::vector<FormCheck> peer_checks();
/// These two run only when named: the first takes many passes, and the second 10 GB.
void check_moving_blocks(const Cluster& cluster);
void check_large_broadcast(const Cluster& cluster);
/// Three passes over a small graph of layers that `seed` decides.
void check_random_layers(const Cluster& cluster, std::uint64_t seed);

inline std::vector<FormCheck> all_form_checks() {
  std::vector<FormCheck> all;
  for (const auto& group :
       {reduce_checks(), keyed_checks(), sum_checks(), exact_checks(), transform_checks(),
        chain_checks(), helper_checks(), batch_checks(), cache_checks(), operator_checks(),
        tile_checks(), prepare_checks(), peer_checks()}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

/// No items, fewer than there are devices, one more than a GPU's block, and several batches.
inline constexpr std::uint64_t item_counts[] = {0, 1, 2, 257, 20'000};

/// Scatters `i` over 32 bits.
YOKE_HD constexpr std::uint32_t scramble(std::uint64_t i) {
  return static_cast<std::uint32_t>((i + 1) * 0x9e3779b97f4a7c15 >> 32);
}

inline void expect(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("wrong " + what);
}

template <class Action>
void expect_error(Action action, const std::string& part_of_message) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    return expect(message.find(part_of_message) != std::string::npos, "message: " + message);
  }
  throw std::runtime_error("no error with: " + part_of_message);
}

template <class Element, class T>
std::vector<Element> collect_as(const Dataset<T>& data) {
  std::vector<Element> elements;
  for (const T& item : data.collect()) elements.emplace_back(item);
  return elements;
}

/// A reducer with a wider state, which GPUs cannot merge with atomics.
struct Mean {
  struct State {
    std::uint64_t sum;
    std::uint32_t count;
  };

  YOKE_HD static State identity() { return {0, 0}; }
  YOKE_HD static void add(State& state, std::uint32_t value) {
    state.sum += value;
    ++state.count;
  }
  YOKE_HD static State merge(State left, State right) {
    return {left.sum + right.sum, left.count + right.count};
  }
  static double finish(State state) {
    return state.count == 0 ? -1 : static_cast<double>(state.sum) / state.count;
  }
};

inline double mean_of(const std::vector<std::uint32_t>& values) {
  double sum = 0;  // exact: all sums here are whole numbers below 2^53
  for (const std::uint32_t value : values) sum += value;
  return values.empty() ? -1 : sum / static_cast<double>(values.size());
}

}  // namespace yoke::test
