#include "forecast.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

namespace yoke::detail {

Forecast::Forecast(const StageView& stage, bool borrows) {
  helpers_.reserve(stage.usable_devices);
  for (std::uint32_t i = 0; i < stage.devices.size(); ++i) {
    const DeviceView& device = stage.devices[i];
    if (!device.speed.known() || !(borrows ? device.is_sound() : device.takes_work())) continue;
    helpers_.push_back({DeviceId{i}, stage.backlog_seconds(device) + device.speed.fixed_seconds(),
                        device.speed.speed(), static_cast<double>(device.least_items)});
    total_speed_ += device.speed.speed();
  }
  if (helpers_.empty()) return;
  fastest_ = std::ranges::max(helpers_, {}, &Helper::speed).device;
  const auto item_seconds = [&](const Helper& it) { return stage[it.device].serial_seconds(1); };
  quickest_ = stage.threads > 0 ? std::ranges::min(helpers_, {}, item_seconds).device : fastest_;
  std::ranges::sort(helpers_, {}, &Helper::ready_seconds);
}

void Forecast::exclude(DeviceId device) {
  const auto found = std::ranges::find(helpers_, device, &Helper::device);
  if (found != helpers_.end()) helpers_.erase(found);
}

double Forecast::fluid_seconds(double work) const {
  double seconds = std::numeric_limits<double>::infinity();
  double speed = 0;
  for (const Helper& helper : helpers_) {
    if (helper.ready_seconds >= seconds) break;
    speed += helper.speed;
    work += helper.speed * helper.ready_seconds;
    seconds = work / speed;
  }
  return seconds;
}

double Forecast::seconds_for(double work, double item_work) const {
  double seconds = fluid_seconds(work);
  if (helpers_.empty()) return seconds;

  // Each device finishes whole steps by then. What that leaves goes out a step at a time.
  std::vector<std::pair<double, const Helper*>> next_ends;
  next_ends.reserve(helpers_.size());
  const auto step_work = [&](const Helper& helper) { return helper.least_items * item_work; };
  for (const Helper& helper : helpers_) {
    const double step_seconds = step_work(helper) / helper.speed;
    const double steps = std::floor(std::max(seconds - helper.ready_seconds, 0.0) / step_seconds);
    work -= steps * step_work(helper);
    next_ends.emplace_back(helper.ready_seconds + (steps + 1) * step_seconds, &helper);
  }
  std::ranges::make_heap(next_ends, std::greater{});
  // The count bounds the effort where rounding, or a wide device, leaves very many steps.
  std::size_t steps_left = 4 * helpers_.size();
  for (; work > item_work / 2 && steps_left > 0; --steps_left) {
    std::ranges::pop_heap(next_ends, std::greater{});
    auto& [end, helper] = next_ends.back();
    seconds = end;
    work -= step_work(*helper);
    end += step_work(*helper) / helper->speed;
    std::ranges::push_heap(next_ends, std::greater{});
  }
  if (work > item_work / 2) seconds += work / next_ends.front().second->speed;
  return seconds;
}

}  // namespace yoke::detail
