#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "device/batch_cutter.hpp"
#include "device/engine.hpp"
#include "device/input_queue.hpp"
#include "device/result_queue.hpp"

namespace yoke::detail {

/// The tasks and batches of one stage on one engine. A batch is cut, read by the readers, started
/// on a lane, and leaves its results to the readers. Only the thread that feeds the device calls.
class Pipeline {
 public:
  /// What the pipelines of one device share. All of it outlives them.
  struct Device {
    Engine& engine;
    const ReaderShare& readers;
    WorkQueue& reader_threads;
    /// Has the feeding thread call step() soon. For any thread.
    std::function<void()> wake;
    std::atomic<std::uint64_t>& batches_finished;
    /// Of the seat: the most positions in a batch that has been cut and has not ended.
    std::atomic<std::uint64_t>& largest_batch;
  };

  /// `learned` is null for the first stage of its kind.
  Pipeline(const Device& device, SeatId seat, std::shared_ptr<const Stage> stage,
           const Tuning* learned);

  const std::shared_ptr<const Stage>& stage() const { return stage_; }
  const Tuning& tuning() const { return tuning_; }
  /// Whether it has no task and no open segment, and so can be closed with nothing lost.
  bool is_idle() const { return queue_.empty() && !has_open_segment_; }
  /// Returns whether they were by `deadline`. They stay idle until the next step().
  bool wait_until_readers_idle(TimePoint deadline) { return readers_.wait_until_idle(deadline); }
  /// The task that the last step worked on.
  const Order& current_order() const { return current_->order; }

  void add(Order order);

  std::optional<Outcome> finish_task();
  /// Returns whether it got on. If not, the next chance is a wake or next_poll().
  bool step();
  std::optional<TimePoint> next_poll() const;

 private:
  struct Flight {
    LaneId lane;
    BatchOrder batch;
    TaskWork* work;
    bool alone;
  };
  struct FreeLane {
    LaneId id;
    TimePoint since;
  };

  void use_streams(std::uint32_t streams, TimePoint from);
  void use_readers();
  std::size_t usable_free_lanes() const;

  void return_recalled(TaskWork& work);
  Outcome complete_first();

  bool finish_batch();
  bool finish_results();
  bool start_batch();
  bool cut_batch();

  void note_largest_batch();
  void learn_from(const Flight& flight, const LaneStatus& status);
  void shrink_after(const Flight& flight);

  Engine& engine_;
  std::shared_ptr<const Stage> stage_;
  std::unique_ptr<StageExecutor> executor_;
  TimePoint opened_ = Clock::now();
  Tuning tuning_;
  BatchCutter cutter_{*stage_, engine_, *executor_, tuning_};
  std::uint32_t streams_ = 0;
  TimePoint streams_since_;
  std::vector<StreamCount> stream_changes_;
  TaskQueue<TaskWork> queue_;
  TaskWork* current_ = nullptr;
  std::deque<Flight> flights_;
  std::deque<FreeLane> free_lanes_;
  std::optional<TimePoint> next_poll_;
  bool may_poll_late_ = false;
  /// The time before this has been put down to a batch, or to a wait for the host.
  TimePoint counted_until_;
  bool has_own_batches_ = false;
  bool has_open_segment_ = false;
  bool run_alone_ = false;
  std::uint32_t failures_alone_ = 0;
  std::atomic<std::uint64_t>& batches_finished_;
  std::atomic<std::uint64_t>& largest_batch_;
  CoreLoans::Loan cores_;
  InputQueue inputs_{readers_, tuning_.readers};
  ResultQueue results_;
  /// The last member: its jobs use the others until it is destroyed.
  Readers readers_;
};

}  // namespace yoke::detail
