#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace yoke::detail {

/// Finds the batch size at which a function is fastest, where nothing is known of the function. It
/// may have a fixed cost, pad its rows to the longest, or run out of memory.
///
/// Sizes are in bytes, so a batch of long rows has fewer. They start at one row and double for as
/// long as that pays. The best size and its neighbours are then tried as often as the noise in
/// their times leaves the choice open.
class BatchClimber {
 public:
  /// No size is tried that would take longer than about `most_seconds`.
  explicit BatchClimber(double most_seconds) : most_seconds_(most_seconds) {}

  /// What the next batch should be near. A batch has at least one row, whatever its size.
  double wanted_bytes() const { return wanted_bytes_; }
  /// What it must not pass.
  double most_bytes() const { return most_bytes_; }

  void observe(double bytes, double seconds);
  /// A batch of several rows did not fit.
  void overflowed(double bytes);
  /// One row did not fit alone, and so may have been the cause of every overflow before.
  void forget_overflows();

 private:
  static constexpr double largest_batch_bytes = 256 << 20;

  /// The batches whose sizes round to one power of two. The sums favour the latest.
  struct Level {
    double batches = 0;
    double bytes = 0;
    double seconds = 0;

    double speed() const { return bytes / seconds; }
  };

  void raise_ceiling(double fitted_bytes);
  bool may_try_above(std::size_t level) const;
  void choose();

  double most_seconds_;
  std::array<Level, 32> levels_{};
  bool is_warm_ = false;
  /// Of the logarithm of a batch's speed, about that of its level.
  double variance_ = 0.01;
  double wanted_bytes_ = 1;

  double most_bytes_ = largest_batch_bytes;
  double fitting_bytes_ = 0;
  double failing_bytes_ = std::numeric_limits<double>::infinity();
  std::uint32_t full_batches_ = 0;
};

}  // namespace yoke::detail
