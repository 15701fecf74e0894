#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <yoke/scheduler/cache/task_tally.hpp>
#include <yoke/scheduler/device/task_queue.hpp>
#include <yoke/scheduler/simulator/simulator.hpp>

#include "random.hpp"
#include "virtual_cache.hpp"
#include "virtual_threads.hpp"

namespace yoke::detail {

/// One stage of one attempt, as the simulated ranks see it.
struct VirtualStage {
  ClaimId claim{};
  SimulatedJob job;
  ItemRules item_rules;
  /// Valid until the stage has ended.
  SimulatedResult& result;
  bool has_ended = false;
  /// These drop their later tasks.
  std::set<DeviceId> failed_devices{};
  /// What each open segment has set aside.
  std::map<SegmentId, FailedCount> failed_items{};
};

/// An emulated device in virtual time: it cuts tasks into batches and keeps its streams or
/// threads full, with the real task queue, batch sizer, stream tuner and timing model.
class VirtualDevice {
 public:
  struct Done {
    Task task;
    Completion completion;
    bool was_recalled = false;
    /// Of the segment, if the task seals it.
    FailedCount failed{};
  };
  struct Fault {
    TaskFault fault;
    std::string cause;
  };

  /// `settings` and `random` must outlive this.
  VirtualDevice(DeviceId id, SimulatedDevice spec, const SimulationSettings& settings,
                Random& random)
      : id_(id), spec_(std::move(spec)), settings_(settings), random_(random) {}

  void retime(EmulatedSpeeds speeds, const std::vector<EmulatedEvent>& events) {
    timing_.retime(speeds, events);
  }

  const std::shared_ptr<VirtualStage>& stage() const { return stage_; }
  /// For an idle device.
  void begin(std::shared_ptr<VirtualStage> stage);
  /// Batches in flight still hold the engines.
  void drop_tasks();

  void add(const Task& task, double now) { queue_.add({{task, now, TaskItems::Gaps::kept}}); }
  void recall(TaskId task);

  /// Does all that is due by `now`, and appends the tasks that end. A fault drops the other tasks.
  std::optional<Fault> advance(double now, std::vector<Done>& done);
  /// After advance().
  std::optional<Vacancy> take_vacancy(double now);
  /// When advance() next has something to do. May be infinite.
  double next_event() const;
  bool idle() const { return queue_.empty(); }

 private:
  /// What the device keeps from one job of a name to the next.
  struct Tuning {
    StreamTuner streams;
    std::optional<BatchSizer> sizer{};
    VirtualCache cache{};
  };
  struct Work : DeviceTask {
    bool is_recalled = false;
    TaskTally tally{};
  };
  struct Flight {
    Work* work = nullptr;
    ItemRange range;
    double started = 0;
    bool resident = false;
    EmulatedTiming::Outcome outcome;
  };

  const SimulatedJob& job() const { return stage_->job; }
  SimulatedWork& account() const { return stage_->result.devices[index_of(id_)]; }
  BatchLimits batch_limits() const;
  std::uint64_t cache_bytes() const { return job().cached ? spec_.memory_bytes / 4 * 3 : 0; }
  bool start_batch(double now);
  double ship(ItemRange range, double now);
  std::optional<Fault> fault_of(const Flight& flight);
  void finish_batch();
  Done finish_task(Work& work, double now);

  DeviceId id_;
  SimulatedDevice spec_;
  const SimulationSettings& settings_;
  Random& random_;
  VirtualThreads timing_{spec_.speeds, spec_.events};
  std::map<std::string, Tuning> tunings_;

  std::shared_ptr<VirtualStage> stage_;
  Tuning* tuning_ = nullptr;
  TaskQueue<Work> queue_;
  /// In the order that they end.
  std::vector<Flight> flights_;
  std::optional<double> vacancy_due_;
  double link_free_at_ = 0;
  double last_batch_end_ = 0;
};

}  // namespace yoke::detail
