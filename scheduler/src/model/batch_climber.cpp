#include <algorithm>
#include <cmath>
#include <optional>

#include <yoke/scheduler/model/batch_climber.hpp>

namespace yoke::detail {
namespace {

/// What each batch still counts for when another has been observed.
constexpr double batch_memory = 0.995;
/// A batch of twice the size must be this much faster to be worth its memory.
constexpr double least_gain_of_doubling = 0.01;
/// A longer batch holds up recalls and checkpoints, so it must promise far more.
constexpr double long_batch_seconds = 2;
constexpr double least_gain_of_long_batch = 0.1;
/// Above a level that is this much slower than the best, none is tried.
constexpr double hopeful_speed_ratio = 0.8;

/// The ceiling is searched for until it is known this closely, and later tried again now and then.
constexpr double known_ceiling_ratio = 0.8;
constexpr std::uint32_t batches_between_searches = 2;
constexpr std::uint32_t batches_between_retries = 200;

double bytes_at(std::size_t level) { return std::ldexp(1, static_cast<int>(level)); }

std::size_t level_of(double bytes) {
  return static_cast<std::size_t>(std::clamp(std::round(std::log2(bytes)), 0.0, 29.0));
}

}  // namespace

void BatchClimber::observe(double bytes, double seconds) {
  bytes = std::max(bytes, 1.0);
  seconds = std::max(seconds, 1e-7);
  raise_ceiling(bytes);
  // The first call also pays for what the function loads lazily.
  if (!is_warm_) {
    is_warm_ = true;
    return;
  }
  for (Level& level : levels_)
    level = {level.batches * batch_memory, level.bytes * batch_memory,
             level.seconds * batch_memory};
  Level& level = levels_[level_of(bytes)];
  if (level.batches > 0.5) {
    const double error = std::min(std::abs(std::log(bytes / seconds / level.speed())), 1.0);
    variance_ += 0.1 * (error * error - variance_);
  }
  level = {level.batches + 1, level.bytes + bytes, level.seconds + seconds};
  choose();
}

void BatchClimber::raise_ceiling(double fitted_bytes) {
  fitting_bytes_ = std::max(fitting_bytes_, fitted_bytes);
  if (fitted_bytes < most_bytes_ / 2) return;
  const bool is_known = most_bytes_ >= known_ceiling_ratio * failing_bytes_;
  if (++full_batches_ < (is_known ? batches_between_retries : batches_between_searches)) return;
  full_batches_ = 0;
  if (is_known) failing_bytes_ /= known_ceiling_ratio * known_ceiling_ratio;
  most_bytes_ = std::min((most_bytes_ + failing_bytes_) / 2, largest_batch_bytes);
}

void BatchClimber::overflowed(double bytes) {
  failing_bytes_ = std::min(failing_bytes_, bytes);
  if (fitting_bytes_ >= failing_bytes_ || fitting_bytes_ < failing_bytes_ / 2)
    fitting_bytes_ = failing_bytes_ / 2;
  most_bytes_ = std::min(most_bytes_, fitting_bytes_);
  wanted_bytes_ = std::min(wanted_bytes_, most_bytes_);
  full_batches_ = 0;
}

void BatchClimber::forget_overflows() {
  most_bytes_ = largest_batch_bytes;
  failing_bytes_ = std::numeric_limits<double>::infinity();
}

bool BatchClimber::may_try_above(std::size_t level) const {
  const Level& known = levels_[level];
  const double seconds = 2 * known.seconds / known.batches;
  if (level >= level_of(most_bytes_) || seconds > most_seconds_) return false;
  if (seconds <= long_batch_seconds || level == 0 || levels_[level - 1].batches == 0) return true;
  return known.speed() > (1 + least_gain_of_long_batch) * levels_[level - 1].speed();
}

void BatchClimber::choose() {
  const auto merit = [&](std::size_t level) {
    return std::log(levels_[level].speed()) - least_gain_of_doubling * static_cast<double>(level);
  };
  const auto hope = [&](std::size_t level) {
    return levels_[level].batches == 0
               ? std::numeric_limits<double>::infinity()
               : merit(level) + std::sqrt(2 * variance_ / levels_[level].batches);
  };
  const std::size_t top = level_of(most_bytes_);
  std::optional<std::size_t> best;
  for (std::size_t level = 0; level <= top; ++level) {
    if (levels_[level].batches > 0 && (!best || merit(level) > merit(*best))) best = level;
  }
  if (!best) return;

  std::size_t chosen = *best;
  const auto consider = [&](std::size_t level) {
    if (hope(level) > hope(chosen)) chosen = level;
  };
  if (may_try_above(*best)) {
    const Level& above = levels_[*best + 1];
    consider(*best + 1);
    if (above.batches > 0 && above.speed() > hopeful_speed_ratio * levels_[*best].speed() &&
        may_try_above(*best + 1))
      consider(*best + 2);
  }
  // A level below one row can never be measured again, and must not keep those above from it.
  if (*best > 0 && levels_[*best - 1].batches > 0.1) consider(*best - 1);
  wanted_bytes_ = chosen == top ? most_bytes_ : bytes_at(chosen);
}

}  // namespace yoke::detail
