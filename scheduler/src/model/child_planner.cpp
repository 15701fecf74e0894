#include <algorithm>

#include <yoke/scheduler/model/child_planner.hpp>

namespace yoke::detail {
namespace {

/// A child that keeps fewer cores busy has a function with one thread.
constexpr double most_serial_cores = 1.25;
constexpr double least_watched_seconds = 0.1;
/// A trial loses about as long as loading takes. Narrow children often gain a quarter or more, so
/// that pays in a job with this much left.
constexpr double loads_left_for_trial = 8;
/// Jobs that are each too short for one may go on for long with the same code.
constexpr double loads_before_trial = 20;
/// Until then the wide child may still be finding its batch size.
constexpr double least_timed_seconds = 4;
constexpr double loads_in_trial = 4;

}  // namespace

ChildPlanner ChildPlanner::fixed(std::uint32_t count, std::uint32_t cores_each) {
  ChildPlanner planner(count * cores_each, 0);
  planner.phase_ = Phase::narrow;
  planner.narrow_children_ = count;
  return planner;
}

ChildPlanner::Role ChildPlanner::role_of(std::uint32_t child) const {
  if (child == 0)
    return phase_ == Phase::narrow  ? Role::absent
           : phase_ == Phase::trial ? Role::loaded
                                    : Role::working;
  if (child > narrow_children_ || phase_ == Phase::watching || phase_ == Phase::wide)
    return Role::absent;
  return phase_ == Phase::loading_trial ? Role::loaded : Role::working;
}

std::uint32_t ChildPlanner::width() const {
  return phase_ == Phase::narrow || phase_ == Phase::trial ? narrow_children_ : 1;
}

void ChildPlanner::on_loaded(std::uint32_t child, double seconds) {
  if (child == 0) {
    load_seconds_ = std::max(seconds, least_watched_seconds);
  } else if (++loaded_children_ == narrow_children_) {
    if (phase_ == Phase::replacing) phase_ = Phase::narrow;
    if (phase_ == Phase::loading_trial) phase_ = Phase::trial;
  }
}

void ChildPlanner::on_effort(std::uint32_t child, Effort effort) {
  if (phase_ != (child == 0 ? Phase::watching : Phase::trial)) return;
  Effort& sum = child == 0 ? wide_ : narrow_;
  sum = {sum.seconds + effort.seconds, sum.cpu_seconds + effort.cpu_seconds,
         sum.finished_bytes + effort.finished_bytes,
         std::max(sum.resident_bytes, effort.resident_bytes)};
  if (child == 0) return watch();
  const double seconds = narrow_.seconds / narrow_children_;
  if (seconds < loads_in_trial * load_seconds_ || effort.finished_bytes == 0) return;
  const bool is_faster = narrow_.finished_bytes / seconds > wide_.finished_bytes / wide_.seconds;
  phase_ = is_faster ? Phase::narrow : Phase::wide;
}

bool ChildPlanner::is_trial_worth_its_loads() const {
  if (wide_.finished_bytes == 0) return false;
  return wide_.seconds >= loads_before_trial * load_seconds_ ||
         (wide_.seconds >= least_timed_seconds &&
          seconds_left_ >= loads_left_for_trial * load_seconds_);
}

void ChildPlanner::watch() {
  const bool is_serial = wide_.cpu_seconds < most_serial_cores * wide_.seconds;
  if (wide_.seconds < load_seconds_ || (!is_serial && !is_trial_worth_its_loads())) return;
  // The other half is for the rank's results, and for batches that have yet to grow.
  const std::uint64_t fitting =
      memory_bytes_ / 2 / std::max<std::uint64_t>(wide_.resident_bytes, 1);
  narrow_children_ = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(fitting, 1, cores_));
  phase_ = narrow_children_ == 1 ? Phase::wide
           : is_serial           ? Phase::replacing
                                 : Phase::loading_trial;
}

}  // namespace yoke::detail
