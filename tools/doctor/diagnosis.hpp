#pragma once

// What the facts mean, and what to do about them. Nothing here looks at the machine.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "doctor/examination.hpp"

namespace yoke::tools {

/// Between rank 0 and another node.
struct Link {
  double round_trip_seconds = 0;
  double bytes_per_second = 0;
};

struct Node {
  std::string host;
  /// One for each of its ranks; at least one.
  std::vector<Examination> ranks{};
  /// devices.min_gpus in its host table.
  std::uint32_t wanted_gpus = 0;
  /// Absent for rank 0's node.
  std::optional<Link> link{};
};

struct Finding {
  /// A warning costs speed, and a problem costs a device or the run.
  enum class Status : std::uint8_t { ok, warning, problem };

  /// Empty if it is about the whole cluster.
  std::string host;
  std::string check;
  Status status = Status::ok;
  std::string text;
  std::string fix{};
};

/// Node by node. `wanted_gpus` is devices.min_gpus for the whole cluster.
std::vector<Finding> diagnose(const std::vector<Node>& nodes, std::uint32_t wanted_gpus);

}  // namespace yoke::tools
