#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/cache/task_tally.hpp>
#include <yoke/scheduler/simulator/simulator.hpp>

#include "random.hpp"
#include "virtual_cache.hpp"

namespace yoke::detail {

/// An emulated device in virtual time: it cuts tasks into batches and keeps its streams full, with
/// the real batch sizer, stream tuner and timing model.
class VirtualDevice {
 public:
  struct Done {
    Completion completion;
    bool urgent = true;
  };
  struct Loss {
    std::string reason;
    /// Or else it only sits this job out.
    bool retires = true;
    /// Set if the fault is an item's.
    std::optional<Task> bad_task{};
  };

  explicit VirtualDevice(const SimulatedDevice& spec);

  SiteId rank() const { return rank_; }
  std::uint64_t least_items() const { return least_items_; }
  void retime(EmulatedSpeeds speeds, std::vector<EmulatedEvent> events) {
    timing_.retime(speeds, std::move(events));
  }

  /// Drops what is left of the last job, though batches in flight still hold the engines. All
  /// arguments must last until the next call.
  void begin(const SimulatedJob& job, const SimulationSettings& settings, Random& random,
             SimulatedWork& work);

  void add(const Task& task, double now);
  void recall(TaskId task);

  /// Does all that is due by `now`, and appends the tasks that end. A device that is lost does no
  /// more in this job.
  std::optional<Loss> advance(double now, std::vector<Done>& done);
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
  struct Work {
    Task task;
    double arrived = 0;
    ItemRange unstarted;
    std::uint32_t in_flight = 0;
    std::uint64_t returned_items = 0;
    TaskTally tally{};
  };
  struct Flight {
    ItemRange range;
    double started = 0;
    bool resident = false;
    EmulatedTiming::Outcome outcome;
  };

  BatchLimits batch_limits() const;
  std::uint64_t cache_bytes() const { return job_->cached ? memory_bytes_ / 4 * 3 : 0; }
  bool start_batch(double now);
  double ship(ItemRange range, double now);
  Work& oldest_in_flight();
  void finish_batch();
  Done finish_task(double now);

  SiteId rank_;
  std::uint64_t least_items_;
  std::uint64_t memory_bytes_;
  std::optional<std::uint32_t> fixed_streams_;
  EmulatedTiming timing_;
  std::map<std::string, Tuning> tunings_;

  const SimulatedJob* job_ = nullptr;
  const SimulationSettings* settings_ = nullptr;
  Random* random_ = nullptr;
  SimulatedWork* work_ = nullptr;
  Tuning* tuning_ = nullptr;
  bool lost_ = false;
  std::vector<Work> queue_;
  std::vector<Flight> flights_;
  double link_free_at_ = 0;
  double last_batch_end_ = 0;
  double last_task_end_ = 0;
};

}  // namespace yoke::detail
