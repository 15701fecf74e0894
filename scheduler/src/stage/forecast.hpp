#pragma once

#include <vector>

#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

/// When work that is yet to be handed out would be done, by the devices that take work and have a
/// known speed. Times are seconds from now.
class Forecast {
 public:
  /// With `borrows`, the devices that other jobs have count too.
  explicit Forecast(const StageView& stage, bool borrows = false);

  double total_speed() const { return total_speed_; }
  DeviceId fastest() const { return fastest_; }
  DeviceId quickest() const { return quickest_; }

  /// Leaves `device` out from now on.
  void exclude(DeviceId device);

  /// For `work` in items of `item_work` each, where every item goes to the device that finishes it
  /// first. Infinite with no device.
  double seconds_for(double work, double item_work) const;

 private:
  struct Helper {
    DeviceId device{};
    /// Its backlog, and the fixed cost of one more task.
    double ready_seconds = 0;
    double speed = 0;
    double least_items = 1;
  };

  /// As if items could be divided.
  double fluid_seconds(double work) const;

  /// By `ready_seconds`.
  std::vector<Helper> helpers_;
  double total_speed_ = 0;
  DeviceId fastest_{};
  DeviceId quickest_{};
};

}  // namespace yoke::detail
