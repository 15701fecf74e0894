#pragma once

#include <functional>
#include <string>
#include <vector>

#include <yoke/scheduler/stage/stage_scheduler.hpp>

#include "report/stage_status.hpp"
#include "report/time_budget.hpp"

namespace yoke::detail {

struct WatchedStage {
  std::string name;
  JobNumber job{};
  Unit unit{};
  /// With those that an earlier attempt or a checkpoint has done.
  std::uint64_t items = 0;
  /// Must outlive the watch.
  const StageScheduler* scheduler = nullptr;
  /// By DeviceId: a CPU's threads, whether or not the job may use them all. May be empty.
  std::vector<std::uint32_t> threads{};
};

/// The parts of a task's time in which its device did not compute. They do not overlap.
struct TaskWaits {
  double host_seconds = 0;
  double copy_seconds = 0;
  double idle_thread_seconds = 0;
};

struct FinishedTask {
  /// Less the items that were given back.
  Task task;
  double end = 0;
  double seconds = 0;
  TaskWaits waits{};
  /// Whether its segment committed with it.
  bool commits = false;
};

/// Follows the tasks of one stage until each is known to be kept or thrown away. It has no clock:
/// times are seconds since the first job started.
class StageWatch {
 public:
  /// Gets each device's tasks in order.
  using Settle = std::function<void(DeviceId, ItemRange, const WorkSpan&)>;

  StageWatch(WatchedStage stage, double now, Settle settle);

  const WatchedStage& stage() const { return stage_; }
  double start() const { return start_; }
  std::uint64_t kept_items() const;

  void add(const FinishedTask& finished);
  void on_leaving(DeviceId device, const DeviceView& last_view, double now);
  /// Throws away what has not committed.
  StageBudget finish(double now);

  StageStatus status(double now);

 private:
  struct Unsettled {
    SegmentId segment{};
    ItemRange items;
    WorkSpan span;
  };

  void place(const Task& task, double from, double to, TaskWaits waits);
  /// With no `segment`, all of its tasks.
  void settle(DeviceId device, std::optional<SegmentId> segment, bool is_kept);
  void cut_short(DeviceId device, const DeviceView& view, double now);
  DeviceStatus status_of(DeviceId device, double now, double& busy_until) const;

  WatchedStage stage_;
  std::size_t kind_;
  double start_;
  Settle settle_;
  /// By DeviceId.
  std::vector<DeviceAccount> accounts_;
  std::vector<std::vector<Unsettled>> unsettled_;
  double shown_items_ = 0;
};

}  // namespace yoke::detail
