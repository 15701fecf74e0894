#pragma once

#include <cstddef>
#include <vector>

namespace yoke::detail {

struct Contender {
  int priority = 0;
  /// Zero for a job that takes all that it can when its turn comes.
  double weight = 0;
  /// With `width` devices to itself.
  double seconds = 0;
  double width = 1;
};

/// When `jobs[wanted]` ends, if `jobs` share `devices` alike ones. They are in the policy's order,
/// which puts higher priorities first.
double forecast_finish(std::vector<Contender> jobs, std::size_t wanted, double devices);

}  // namespace yoke::detail
