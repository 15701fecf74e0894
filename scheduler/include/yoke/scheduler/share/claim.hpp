#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace yoke::detail {

/// Numbers the jobs that share a cluster, in the order that they arrive.
enum class ClaimId : std::uint64_t {};
/// Numbers the kinds of device in a cluster from 0. A job is about as fast on one as on its like.
enum class ModelId : std::uint32_t {};

constexpr std::size_t index_of(ModelId model) { return static_cast<std::size_t>(model); }

enum class SharePolicy : std::uint8_t { shortest, fair, fifo };
inline constexpr std::array<std::string_view, 3> share_policy_names{"shortest", "fair", "fifo"};

/// The most jobs that a device runs side by side.
inline constexpr std::uint32_t most_seats = 4;

/// What a job asks of the cluster.
struct Claim {
  /// A higher one goes first, under any policy.
  int priority = 0;
  /// Under `fair`. Finite, and above 0.
  double weight = 1;
  std::uint32_t most_devices = std::numeric_limits<std::uint32_t>::max();
  /// On each device. A job that says none never runs beside another.
  std::optional<std::uint64_t> memory_bytes{};
};

struct SharedDevice {
  ModelId model{};
  std::uint64_t memory_bytes = std::numeric_limits<std::uint64_t>::max();
  std::uint32_t seats = 1;
};

}  // namespace yoke::detail
