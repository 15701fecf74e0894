#include "simulation/ideal.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace yoke::tools {
namespace {

using namespace detail;

constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace

double work_within(const Pace& pace, double seconds) {
  double full_speed_seconds = 0;
  double since = 0;
  double factor = 1;
  for (const EmulatedEvent& event : pace.events) {
    if (event.at_seconds >= seconds) break;
    const double at = std::max(event.at_seconds, 0.0);
    full_speed_seconds += factor * (at - since);
    since = at;
    factor = event.fault == EmulatedFault::none ? event.speed_factor : 0;
  }
  return pace.speeds.work_per_second * (full_speed_seconds + factor * (seconds - since));
}

double feed_rate(const Pace& pace, const ModelJob& job, WorkShape shape) {
  // Cached items need not cross a link again, and a slow link could be given the costly items.
  if (job.item_bytes == 0 || job.cached || shape != WorkShape::uniform) return infinity;
  return pace.speeds.link_bytes_per_second / static_cast<double>(job.item_bytes);
}

double least_seconds(std::span<const Pace> paces, double work, const ModelJob& job,
                     WorkShape shape) {
  const auto suffices = [&](double seconds) {
    double done = 0;
    for (const Pace& pace : paces) {
      done += std::min(work_within(pace, seconds), feed_rate(pace, job, shape) * seconds);
    }
    return done >= work;
  };
  double too_few = 1e-30;
  double enough = 1e30;
  if (work == 0) return 0;
  if (!suffices(enough)) return infinity;
  while (enough > too_few * (1 + 1e-10)) {
    const double middle = std::sqrt(too_few * enough);
    (suffices(middle) ? enough : too_few) = middle;
  }
  return enough;
}

std::vector<IdealJob> ideal_jobs(const Experiment& experiment) {
  std::vector<IdealJob> jobs;
  double now = 0;
  for (const ModelJob& job : experiment.jobs) {
    std::vector<Pace> paces;
    for (const ModelDevice& device : experiment.devices) {
      if (std::optional<Pace> pace = pace_in(job, device, now)) paces.push_back(std::move(*pace));
    }
    const double work = static_cast<double>(job.items) * static_cast<double>(job.passes);
    jobs.push_back({now, least_seconds(paces, work, job, experiment.shape)});
    if (std::isfinite(jobs.back().seconds)) now += jobs.back().seconds;
  }
  return jobs;
}

double ideal_seconds(const Experiment& experiment) {
  double seconds = experiment.replayed ? experiment.replayed->carried_seconds : 0;
  for (const IdealJob& job : ideal_jobs(experiment)) seconds += job.seconds;
  return seconds;
}

}  // namespace yoke::tools
