#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include <yoke/scheduler/stage/task.hpp>

#include "base/failure.hpp"
#include "base/work_queue.hpp"
#include "device/device_info.hpp"
#include "device/peer_steps.hpp"
#include "device/usage.hpp"
#include "job/segment_output.hpp"
#include "job/stage.hpp"
#include "store/budget.hpp"

namespace yoke::detail {

struct Order {
  Task task;
  std::shared_ptr<const Stage> stage;
  TimePoint arrived;
  std::shared_ptr<std::atomic<bool>> recalled = std::make_shared<std::atomic<bool>>(false);

  /// If the task has been recalled, the device need start no more of its batches.
  bool is_recalled() const { return recalled->load(std::memory_order_relaxed); }
};

struct Outcome {
  Order order;
  Completion completion{};
  TaskUsage usage{};
  /// Filled if the task seals its segment.
  SegmentOutput output{};
  /// After a failure the device drops all that it has, or is later given, of that stage.
  std::optional<Failure> failure{};
  /// With a failure: whether the stage had been set up.
  bool was_set_up = true;
};

struct StageVacancy {
  StageId stage{};
  Vacancy vacancy;
};

/// What a device gets from its rank. The device calls these on its own threads.
struct DeviceContext {
  /// For each task of a stage, in the order given but for those that may overtake.
  std::function<void(Outcome)> report;
  std::function<void(PeerReply)> answer;
  /// For the cached blocks that the rank's devices keep in host memory.
  std::shared_ptr<MemoryBudget> host_cache;
  /// For the blocks that only this device has.
  std::shared_ptr<BlockLoss> block_loss{};
  std::function<void(StageVacancy)> report_vacancy = [](const StageVacancy&) {};
};

/// Runs tasks on threads of its own, which its destructor ends or leaves behind.
class Device {
 public:
  virtual ~Device() = default;

  /// An order of one stage may wait until the device has no task and no open segment of another.
  virtual void submit(Order order) = 0;
  /// Only to a GPU.
  virtual void ask(PeerRequest request) = 0;
  virtual void drop_cached(DatasetId dataset) = 0;
  /// Moves the dataset's blocks to the host.
  virtual void evict_cached(DatasetId dataset) = 0;
  /// Has the device look for recalled tasks, and free what it holds of stages that have ended.
  virtual void wake() = 0;
  /// Stands still while the device hangs. Setting a stage up counts as one, and so does a batch's
  /// answer to check_in().
  virtual std::uint64_t batches_finished() const = 0;
  /// For each tick of the watchdog. Asks the running batches to show progress, and returns the most
  /// positions that the device may have to finish before it can show any.
  virtual std::uint64_t check_in() = 0;

  /// The stage that it is working on, once that is set up.
  virtual StageId ready_stage() const = 0;

  /// The destructor in steps, so that many devices can share one deadline.
  virtual void stop() = 0;
  /// Only for a GPU. Returns whether its work has ended, so that it only has memory left to free.
  virtual bool wait_until_drained(TimePoint deadline) = 0;
  virtual void join_or_leave(TimePoint deadline, ExitHandlers handlers) = 0;
};

}  // namespace yoke::detail
