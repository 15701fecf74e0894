#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace yoke::detail {

/// Numbers the devices of the whole cluster from 0.
enum class DeviceId : std::uint32_t {};
/// Numbers the tasks of one stage.
enum class TaskId : std::uint64_t {};
/// Numbers the segments of one stage, from StageSpec::first_segment.
enum class SegmentId : std::uint64_t {};
/// A place that holds items, from which they must be shipped to devices elsewhere: a rank.
enum class SiteId : std::uint32_t {};

constexpr std::size_t index_of(DeviceId device) { return static_cast<std::size_t>(device); }
constexpr std::size_t index_of(SiteId site) { return static_cast<std::size_t>(site); }

/// The items `begin` up to, and not including, `end`.
struct ItemRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  constexpr std::uint64_t size() const { return end - begin; }
  constexpr bool empty() const { return begin == end; }
  friend constexpr bool operator==(ItemRange, ItemRange) = default;
};

/// Empty if they share no item.
constexpr ItemRange shared_items(ItemRange first, ItemRange second) {
  const ItemRange shared{std::max(first.begin, second.begin), std::min(first.end, second.end)};
  return shared.begin < shared.end ? shared : ItemRange{};
}

/// Rounds `items` down to a count in [low, high]. Safe for infinities, NaN and values past 2^64.
constexpr std::uint64_t clamp_items(double items, std::uint64_t low, std::uint64_t high) {
  if (items >= static_cast<double>(high)) return high;
  if (items > static_cast<double>(low)) return static_cast<std::uint64_t>(items);
  return low;
}

/// Divides `items` in proportion to `weights`, of which some must be above 0.
inline std::vector<std::uint64_t> apportion(std::uint64_t items, std::span<const double> weights) {
  double total = 0;
  for (const double weight : weights) total += weight;
  // Rounding the running total gives shares that add up exactly.
  std::vector<std::uint64_t> shares;
  double weight_so_far = 0;
  std::uint64_t given = 0;
  for (const double weight : weights) {
    weight_so_far += weight;
    const double exact = static_cast<double>(items) * (weight_so_far / total);
    shares.push_back(clamp_items(exact + 0.5, given, items) - given);
    given += shares.back();
  }
  return shares;
}

}  // namespace yoke::detail
