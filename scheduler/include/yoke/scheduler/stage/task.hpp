#pragma once

// What the scheduler and a device say to one another.

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <yoke/scheduler/cache/balancer.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// What a device is told to do: fold `range` into `segment`, then seal the segment if asked.
/// A task with an empty range only seals.
struct Task {
  TaskId id{};
  DeviceId device{};
  SegmentId segment{};
  ItemRange range{};
  bool seal = false;
  /// Whether a decision waits on its completion. Any other may be reported late, with others.
  bool urgent = true;
  /// Whether it may complete before earlier tasks. It is then a segment by itself.
  bool may_overtake = false;
  /// One that is not urgent becomes so by taking longer than this.
  double slow_seconds = std::numeric_limits<double>::infinity();
  /// How long the stage is forecast to go on from here, or 0 where there is no forecast yet.
  double stage_seconds_left = 0;
};

/// The device is to start no more batches of `task`, and to complete it with what it has done.
struct Recall {
  DeviceId device{};
  TaskId task{};
};

/// Beside an item that takes one thread this long, a message to the master costs next to nothing.
inline constexpr double long_item_seconds = 0.02;

/// A batch whose items took one thread `long_item_seconds` or more each.
struct LongBatch {
  ItemRange range{};
  double seconds = 0;
};

/// Some threads of a device are idle, since every item of its tasks has been started.
struct Vacancy {
  struct Started {
    TaskId task{};
    /// Those that are still on it.
    std::uint64_t threads = 0;
  };

  DeviceId device{};
  std::vector<Started> tasks{};
  /// The most by which one of their batches has taken longer than those before it foretold.
  double overrun_seconds = 0;
  /// Set when the number of the device's threads has changed, as it may with child processes.
  std::optional<std::uint32_t> threads{};

  void fields(auto& archive) { archive(device, tasks, overrun_seconds, threads); }
};

struct Completion {
  TaskId task{};
  DeviceId device{};
  /// From the task's start or the device's previous completion, whichever is later.
  double seconds = 0;
  /// What sealing the device's segment costs at its present size.
  double seal_seconds = 0;
  /// After a recall: the items at the end of the task's range that were left out.
  std::uint64_t returned_items = 0;
  /// Where the input is cached: what that cost, and the batches that the task was cut into.
  CacheCost cache{};
  std::vector<ItemRange> blocks{};
  /// The latency of its source. A task that was read beside the one before it can take less, but
  /// no task on an idle device does.
  double least_seconds = 0;
  /// After a recall: other items that were left out, by batches that stopped beside later ones.
  std::vector<ItemRange> returned_gaps{};
  /// Of a device with threads: the time of the task's batches, summed, and the long ones.
  double thread_seconds = 0;
  std::vector<LongBatch> long_batches{};

  std::uint64_t all_returned_items() const {
    std::uint64_t items = returned_items;
    for (const ItemRange gap : returned_gaps) items += gap.size();
    return items;
  }

  void fields(auto& archive) {
    archive(task, device, seconds, seal_seconds, returned_items, cache, blocks, least_seconds,
            returned_gaps, thread_seconds, long_batches);
  }
};

}  // namespace yoke::detail
