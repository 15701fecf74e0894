#pragma once

// The least time in which any scheduler could finish: work is infinitely divisible, messages and
// launches are free, and every device works until the last moment.

#include <span>
#include <vector>

#include "simulation/experiment.hpp"

namespace yoke::tools {

/// The most work that a device can finish in the first `seconds`, if its link never holds it up.
double work_within(const Pace& pace, double seconds);

/// The items a second that the device's link can bring in. Infinite where that is no sure limit.
double feed_rate(const Pace& pace, const ModelJob& job, detail::WorkShape shape);

/// For `work` of `job`'s kind. Infinite if the devices all stop before it is done.
double least_seconds(std::span<const Pace> paces, double work, const ModelJob& job,
                     detail::WorkShape shape);

/// A job, with all its passes, in an ideal run.
struct IdealJob {
  double start_seconds = 0;
  double seconds = 0;
};

std::vector<IdealJob> ideal_jobs(const Experiment& experiment);

/// With the time that a replay carries over.
double ideal_seconds(const Experiment& experiment);

}  // namespace yoke::tools
