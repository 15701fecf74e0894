#pragma once

#include <limits>
#include <optional>
#include <utility>

#include "base/clock.hpp"
#include "base/failure.hpp"
#include "device/peer_steps.hpp"

namespace yoke::detail {

/// Whether a device's stages stand still for an exchange with its peers.
class Pause {
 public:
  /// The most that a device waits for its readers, and for a second RollCall.
  static constexpr double patience_seconds = 0.25;

  /// Throws DeviceUnfit if it is too late for the call.
  void begin(RollCall call) {
    if (std::exchange(has_run_out_, false) && !call.is_tentative) throw busy();
    until_ =
        seconds_after(Clock::now(), call.is_tentative ? patience_seconds
                                                      : std::numeric_limits<double>::infinity());
  }
  void end() { *this = {}; }

  /// Ends it first, if its time has come.
  bool holds() {
    if (until_ && Clock::now() >= *until_) {
      until_.reset();
      has_run_out_ = true;
    }
    return until_.has_value();
  }
  /// Unset unless it holds.
  std::optional<TimePoint> until() const { return until_; }

  static DeviceUnfit busy() { return DeviceUnfit("the node's GPUs were busy with another job"); }

 private:
  std::optional<TimePoint> until_;
  bool has_run_out_ = false;
};

}  // namespace yoke::detail
