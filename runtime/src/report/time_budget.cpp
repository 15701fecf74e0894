#include "report/time_budget.hpp"

#include <algorithm>

namespace yoke::detail {

StageBudget divide_stage(std::span<const DeviceAccount> devices, double start, double end,
                         double usual_work) {
  double work_of_cpus = 0;
  double thread_seconds = 0;
  for (const DeviceAccount& device : devices) {
    work_of_cpus += device.threads > 0 ? device.finished_work : 0;
    thread_seconds += device.threads * device.compute_seconds;
  }
  const auto speed_of = [&](const DeviceAccount& device) {
    double work = device.finished_work;
    double seconds = device.compute_seconds;
    if (device.threads > 0 && work_of_cpus > 0) {
      work += usual_work;
      seconds += usual_work * thread_seconds / work_of_cpus / device.threads;
    }
    return seconds > 0 ? work / seconds : 0;
  };
  double total_speed = 0;
  for (const DeviceAccount& device : devices) total_speed += speed_of(device);

  StageBudget stage{{}, std::vector<double>(devices.size())};
  TimeBudget& budget = stage.budget;
  if (total_speed == 0) budget[Use::start_up] = end - start;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const DeviceAccount& device = devices[i];
    if (speed_of(device) == 0) continue;
    ++stage.measured_devices;
    const WorkSpan& did = device.settled;
    const auto add = [&](Use use, double seconds) {
      const double weighted = std::max(seconds, 0.0) * speed_of(device) / total_speed;
      budget[use] += weighted;
      return weighted;
    };
    const double left = device.left_at.value_or(end);
    stage.work_seconds[i] =
        add(Use::work, did.busy_seconds - did.copy_seconds - did.redone_seconds);
    const double first_start = device.first_start.value_or(start);
    add(Use::start_up, first_start - start);
    add(Use::idle_threads, device.idle_thread_seconds);
    add(Use::reading, did.host_wait_seconds);
    add(Use::copies, did.copy_seconds);
    add(Use::redone, did.redone_seconds);
    add(Use::waiting, device.last_end - first_start - did.busy_seconds - did.host_wait_seconds -
                          device.idle_thread_seconds);
    add(Use::tail, left - device.last_end);
    add(Use::lost_devices, end - left);
  }
  return stage;
}

StageBudget busy_part_of(const StageBudget& stage, std::size_t devices) {
  // The devices that it ran on were taken for the whole cluster.
  const double scale = static_cast<double>(stage.measured_devices) /
                       static_cast<double>(std::max<std::size_t>(devices, 1));
  StageBudget part{{}, stage.work_seconds, stage.measured_devices};
  for (const Use use : {Use::work, Use::reading, Use::copies, Use::redone, Use::idle_threads})
    part.budget[use] = scale * stage.budget[use];
  for (double& seconds : part.work_seconds) seconds *= scale;
  return part;
}

}  // namespace yoke::detail
