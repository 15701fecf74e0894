#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <poll.h>

#include <yoke/scheduler/model/child_planner.hpp>

#include "base/clock.hpp"
#include "device/device_info.hpp"
#include "io/child.hpp"

namespace yoke::detail {

/// What one of a device's children gets of that device.
struct ChildPlace {
  DeviceInfo device;
  /// As ChildPlanner numbers it.
  std::uint32_t child = 0;
  std::uint32_t cores = 1;
  /// For a CPU beside GPUs, whose children need cores too and must come first.
  bool yields_cores = false;
  /// devices.bind.
  bool may_bind = true;
  /// To be called several times a second during a wait. It throws once the device is stopping.
  std::function<void()> keep_alive{};
  std::function<void(ChildPlanner::Effort)> report_effort{};

  /// With this process's environment, less what MPI's launchers have put there, and with the
  /// device's GPU and a number of threads. Throws std::system_error.
  std::unique_ptr<Child> start(std::vector<std::string> words, std::vector<int> descriptors,
                               const GuardedGroup& group) const;
};

/// Waits for a child to answer within a time limit. Time in which this process was stopped does not
/// count.
class ChildWatch {
 public:
  /// `on_step` is called several times a second, and may throw.
  ChildWatch(Child& child, double limit_seconds, std::function<void()> on_step)
      : child_(child), limit_seconds_(limit_seconds), on_step_(std::move(on_step)) {}

  /// Returns true once one of `descriptors` is ready, and false if the child has ended or hung
  /// first.
  bool wait(std::span<pollfd> descriptors);
  /// Returns whether the child has ended within the limit.
  bool wait_for_end();

  bool has_hung() const { return seconds_ > limit_seconds_; }
  /// After a wait that has failed: what became of the child.
  std::string ending() const;

 private:
  void step();

  Child& child_;
  double limit_seconds_;
  std::function<void()> on_step_;
  TimePoint last_step_ = Clock::now();
  double seconds_ = 0;
};

}  // namespace yoke::detail
