#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace yoke::detail {

/// Limits how far a rank asks for items ahead of its devices. It starts low, since the first are
/// placed blindly, and stays low where answers are slow, since those on a link cannot be placed
/// anew.
class ReadAhead {
 public:
  /// `threads` prepare on this rank.
  explicit ReadAhead(std::uint32_t threads)
      : least_(std::size_t{2} * threads + 2), limit_(least_) {}

  /// `unready` are asked for and not yet prepared; `ready` wait for a device, and have `bytes`.
  bool allows(std::size_t unready, std::size_t ready, std::uint64_t bytes) const {
    return unready < limit_ && ready < most_pieces && bytes < most_bytes;
  }

  /// A piece is ready, that long after it was asked for.
  void observe(double seconds) {
    limit_ = std::clamp(seconds < patience_seconds ? limit_ + 1 : limit_ - 1, least_,
                        least_ + most_growth);
  }

 private:
  /// More would absorb more unevenness, and lose more when the link suddenly slows.
  static constexpr std::size_t most_growth = 48;
  static constexpr std::size_t most_pieces = 256;
  static constexpr std::uint64_t most_bytes = std::uint64_t{64} << 20;
  static constexpr double patience_seconds = 0.5;

  std::size_t least_;
  std::size_t limit_;
};

}  // namespace yoke::detail
