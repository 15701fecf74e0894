#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/model/batch_sizer.hpp>

#include "device/engine.hpp"

namespace yoke::detail {

/// What a device has learned of one kind of stage, and starts from the next time.
struct Tuning {
  std::optional<StreamTuner> streams;
  std::optional<BatchSizer> sizer;
  /// What those were learned for. Items of another input may be far larger.
  DatasetId cache{};
  bool blocking = false;
  /// The stage that they are from, and when that was first opened.
  StageId stage{};
  TimePoint opened{};
};

/// The tasks and batches of one stage on one engine.
class Pipeline {
 public:
  Pipeline(Engine& engine, SeatId seat, std::shared_ptr<const Stage> stage, const Tuning& tuning,
           std::atomic<std::uint64_t>& batches_finished);

  const std::shared_ptr<const Stage>& stage() const { return stage_; }
  const Tuning& tuning() const { return tuning_; }
  /// Whether it has no task and no open segment, and so can be closed with nothing lost.
  bool is_idle() const { return queue_.empty() && !has_open_segment_; }
  /// The task that the last step worked on.
  const Order& current_order() const { return current_->order; }

  void add(Order order);

  std::optional<Outcome> finish_task();
  /// Returns whether the oldest batch has ended; if it has not, next_poll() says when to ask again.
  bool finish_batch();
  std::optional<TimePoint> next_poll() const { return next_poll_; }
  bool start_batch();

 private:
  struct Work {
    Order order;
    std::deque<ItemRange> unstarted{};
    std::uint32_t in_flight = 0;
    std::uint64_t returned_items = 0;
    TimePoint finished{};
    CacheTally tally{};
    /// Over its batches.
    double compute_seconds = 0;
    double moving_seconds = 0;
  };
  struct Flight {
    LaneId lane;
    BatchOrder batch;
    Work* work;
    bool alone;
  };
  struct FreeLane {
    LaneId id;
    TimePoint since;
  };

  BatchLimits batch_limits() const;
  void use_streams(std::uint32_t streams, TimePoint from);
  void learn_from(const Flight& flight, const LaneStatus& status);
  void shrink_after(const Flight& flight);

  Engine& engine_;
  std::shared_ptr<const Stage> stage_;
  std::unique_ptr<StageRun> run_;
  Tuning tuning_;
  TimePoint opened_ = Clock::now();
  std::uint32_t streams_ = 0;
  TimePoint streams_since_;
  std::vector<StreamCount> stream_changes_;
  std::deque<Work> queue_;
  Work* current_ = nullptr;
  std::deque<Flight> flights_;
  std::deque<FreeLane> free_lanes_;
  std::optional<TimePoint> next_poll_;
  TimePoint last_batch_end_;
  TimePoint last_task_end_;
  bool has_open_segment_ = false;
  bool run_alone_ = false;
  std::uint32_t failures_alone_ = 0;
  std::atomic<std::uint64_t>& batches_finished_;
};

/// The limits of `stage`'s batches that do not depend on the device.
BatchLimits batch_limits_of(const Stage& stage);

/// What a profiler shows for a batch.
std::string batch_name(const Stage& stage, ItemRange range);

/// For batches that the host works on: `usual_bytes`, unless each becomes a run.
std::uint64_t host_batch_bytes(const Stage& stage, std::uint64_t usual_bytes);
/// What such a batch counts for against that.
std::uint64_t host_batch_weight(const Stage& stage, std::uint64_t input_bytes,
                                std::uint64_t made_bytes);

}  // namespace yoke::detail
