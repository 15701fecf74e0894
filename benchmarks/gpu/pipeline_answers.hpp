#pragma once

// The right answers for benchmarks/pipelines.cpp, from plain loops.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "timed_runs.hpp"

namespace timed {

inline std::uint64_t scatter(std::uint64_t number) {
  constexpr std::uint64_t odd_bits = 0x9e3779b97f4a7c15;
  std::uint64_t bits = (number + 1) * odd_bits;
  bits ^= bits >> 32;
  return bits * odd_bits >> 32;
}

inline std::uint64_t chained(std::uint64_t number) {
  const std::uint64_t scaled = 3 * number + 1;
  return scaled ^ scaled >> 7;
}

/// make_input numbers its records in order, from 0.
inline std::string sort_answer(std::string_view records) {
  std::vector<std::pair<std::array<char, 10>, std::uint32_t>> keys(records.size() / 100);
  for (std::uint32_t number = 0; auto& key : keys) {
    records.copy(key.first.data(), key.first.size(), std::size_t{number} * 100);
    key.second = number++;
  }
  // Its keys are ASCII, so the sign of a char does not matter.
  std::ranges::sort(keys);
  std::uint64_t digest = 0;
  for (std::uint64_t place = 0; const auto& key : keys) digest += ++place * key.second;
  return std::to_string(digest);
}

inline std::string join_answer(std::uint64_t rows) {
  std::uint64_t digest = 0;
  for (std::uint64_t row = 0; row < rows; ++row) digest += row * (scatter(row) % rows);
  return std::to_string(rows) + ' ' + std::to_string(digest);
}

/// How far the ranks move in the last pass.
inline std::string pagerank_answer(std::uint64_t nodes, std::uint64_t passes) {
  std::vector<double> ranks(nodes, 1);
  std::vector<double> next(nodes);
  double change = 0;
  for (std::uint64_t pass = 0; pass < passes; ++pass, ranks.swap(next)) {
    change = 0;
    for (std::uint64_t node = 0; node < nodes; ++node) {
      const std::uint64_t links = 1 + scatter(16 * node + 15) % 15;
      double pulled = 0;
      for (std::uint64_t i = 0; i < links; ++i) pulled += ranks[scatter(16 * node + i) % nodes] / 8;
      next[node] = 0.15 + 0.85 * pulled;
      change += std::abs(next[node] - ranks[node]);
    }
  }
  return list_numbers(std::array{change});
}

}  // namespace timed
