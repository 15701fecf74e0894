#pragma once

// What the pipeline needs of a device that overlaps copies with compute. One thread makes all
// calls.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <yoke/scheduler/model/reader_tuner.hpp>
#include <yoke/scheduler/share/claim.hpp>

#include "device/batch_input.hpp"
#include "device/core_loans.hpp"
#include "device/device.hpp"
#include "store/device_store.hpp"

namespace yoke::detail {

/// A slot for one batch in flight, with its own buffers and stream.
enum class LaneId : std::uint32_t {};

constexpr std::size_t index_of(LaneId lane) { return static_cast<std::size_t>(lane); }

/// A place for one open stage, with lanes of its own. There are `most_seats`.
enum class SeatId : std::uint32_t {};

struct BatchOrder {
  SegmentId segment{};
  ItemRange range;
  /// When the batch could have started, had the feeding thread lost no time.
  TimePoint ready;
  BatchInput input{};
};

struct LaneStatus {
  enum State : std::uint8_t {
    running,
    done,
    /// In these two, nothing of the batch was applied.
    run_again,
    run_smaller,
  };

  State state = running;
  /// When the batch ended or, while it runs, when to ask again.
  TimePoint time;
  /// What the batch counts for against StageExecutor::most_batch_bytes().
  std::uint64_t weight_bytes = 0;
  BatchRecord record{};
  /// The part of that weight that a batch has even if its input is on the device already.
  std::uint64_t output_weight_bytes = 0;
  std::vector<ResultWork> results{};
  /// While it runs: whether it needs nothing more enqueued, and can be dated after its end.
  bool may_poll_late = false;
};

/// No items mean that it must wait, for a batch or a seal that is still to come.
struct OwnBatch {
  std::uint64_t items = 0;
  std::uint32_t streams = 1;
};

/// One stage on one device. Its destructor waits for the batches in flight.
class StageExecutor {
 public:
  virtual ~StageExecutor() = default;

  /// Batches start only on the first `streams` lanes from now on.
  virtual void use_streams(std::uint32_t streams) = 0;
  virtual std::uint64_t most_batch_bytes() const = 0;
  /// For an executor that cuts its batches itself: the next one, which need not start.
  virtual std::optional<OwnBatch> cut(SegmentId, ItemRange /*unstarted*/) { return std::nullopt; }

  /// Unset for an executor that reads its batches itself, as they start.
  virtual std::optional<InputRules> input_rules() const { return std::nullopt; }

  /// Queues the batch behind those before it.
  virtual void start(LaneId lane, const BatchOrder& batch) = 0;
  /// Only for the lane that has been in flight longest.
  virtual LaneStatus poll(LaneId lane) = 0;

  virtual std::uint64_t keys_in(SegmentId segment) const = 0;
  /// Set if it keeps count of its own memory, apart from that of the device.
  virtual std::optional<std::uint64_t> peak_bytes() const { return std::nullopt; }
  /// Adds what only this kind of stage measures.
  virtual void add_usage(TaskUsage&) const {}
  /// A seal in two steps. No batch of the segment may be in flight, and the work that the first
  /// leaves must have finished before the second.
  virtual std::optional<ResultWork> begin_seal(const Task&) { return std::nullopt; }
  virtual SegmentOutput seal(SegmentId segment) = 0;
};

class Engine {
 public:
  /// `streams` is unset for "auto".
  explicit Engine(std::optional<std::uint32_t> streams) : fixed_streams_(streams) {}
  virtual ~Engine() = default;

  std::optional<std::uint32_t> fixed_streams() const { return fixed_streams_; }
  std::uint32_t lane_count() const { return fixed_streams_.value_or(StreamTuner::most_streams); }

  virtual MemoryBudget& budget() = 0;
  virtual DeviceStore& store() = 0;
  /// Before the first stage, for an engine that leaves results on its device.
  virtual void report_losses_to(std::shared_ptr<BlockLoss>) {}  // NOLINT(performance-*): a sink
  /// After the last. Waits for the reads of those results that are under way, and refuses more.
  virtual void close_store() {}
  /// The first items of `range`, if they are results that lie on this device. Otherwise there is no
  /// block, and the range is of items that are all to be read.
  virtual ResidentBlock find_results(const SourcePtr& /*source*/, ItemRange range,
                                     const InputRules&) {
    return {range, nullptr};
  }
  /// Set where the system ends a batch that runs much longer.
  virtual std::optional<double> watchdog_seconds() const { return std::nullopt; }
  /// Between stages: frees what its pools of batches on the host keep beyond `most_bytes` each.
  virtual void trim_host_memory(std::uint64_t most_bytes) = 0;
  /// Since the last call.
  virtual CopiedBytes take_copied() = 0;

  /// Throws DeviceUnfit if the device cannot run `stage`. A seat has one executor at a time.
  virtual std::unique_ptr<StageExecutor> open(const Stage& stage, SeatId seat) = 0;
  /// Whether the code of two stages can be in flight at once.
  virtual bool may_overlap(const Stage&, const Stage&) const { return true; }

  /// While no reader is at work. Fills in `reply`, or throws. Gives up waiting once `interrupted`.
  virtual void take_step(const PeerStep&, const std::function<bool()>& /*interrupted*/,
                         PeerReply&) {
    throw Error("only a GPU can use NCCL");
  }

 private:
  std::optional<std::uint32_t> fixed_streams_;
};

/// What a device's readers may take from their rank.
struct ReaderShare {
  ReaderLimits limits;
  std::shared_ptr<CoreLoans> loans;
};

/// Feeds `engine` from a thread that cuts tasks into batches and keeps every lane busy, and from a
/// pool of readers. All of them start where the calling thread is bound.
std::unique_ptr<Device> make_pipelined_device(std::unique_ptr<Engine> engine, ReaderShare readers,
                                              DeviceContext context);

}  // namespace yoke::detail
