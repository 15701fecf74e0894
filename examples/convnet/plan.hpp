#pragma once

#include <cstdint>
#include <iosfwd>
#include <vector>

#include "segment.hpp"

struct Plan {
  /// In order. The last turns.
  std::vector<Segment> segments;
  /// Of the whole step; `undivided_bytes` are those of the whole network as one segment.
  yoke::TileForecast forecast;
};

/// Times the devices, and finds the segments that should take the least time. Throws yoke::Error if
/// there are none that any device can run.
Plan plan_step(const yoke::Cluster& cluster, const Network& network, yoke::ArrayShape images,
               bool goes_back);

void print_plan(std::ostream& out, const Network& network, const Plan& plan);
