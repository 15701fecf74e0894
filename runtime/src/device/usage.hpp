#pragma once

// What devices measure of their work, for the scheduler and the report.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/cache/task_tally.hpp>
#include <yoke/scheduler/tiles/rates.hpp>

#include "base/clock.hpp"

namespace yoke::detail {

/// Between the host and a device.
struct CopiedBytes {
  std::uint64_t up = 0;
  std::uint64_t down = 0;

  void operator+=(const CopiedBytes& more) {
    up += more.up;
    down += more.down;
  }
};

/// Batches of a cached input, by where they were found.
struct CacheCounts {
  std::uint64_t hits = 0;
  std::uint64_t host_hits = 0;
  std::uint64_t misses = 0;

  void operator+=(const CacheCounts& more) {
    hits += more.hits;
    host_hits += more.host_hits;
    misses += more.misses;
  }
};

/// The batches of sorts, joins and reduce stages that a GPU was given, by where they ran.
struct OperatorCounts {
  std::uint64_t on_gpu = 0;
  std::uint64_t on_host = 0;

  void operator+=(const OperatorCounts& more) {
    on_gpu += more.on_gpu;
    on_host += more.on_host;
  }
};

/// Work that was meant for a GPU, and took the host's path.
struct GpuFallback {
  std::string cause;
  /// The GPU's answer to a check differed from the host's.
  bool is_fault = false;

  void fields(auto& archive) { archive(cause, is_fault); }
};

struct StreamCount {
  /// Since the device opened the stage.
  double from_seconds = 0;
  std::uint32_t streams = 0;
};

/// Since the device's last completion.
struct TaskUsage {
  /// On its rank's clock.
  TimePoint ended{};
  /// The part of the task's time in which compute waited for data.
  double copy_seconds = 0;
  /// The part of the task's time in which the device had no batch, because none had been read yet.
  double host_wait_seconds = 0;
  /// The part of the task's time for which a thread of the device was idle, in the mean.
  double idle_thread_seconds = 0;
  /// Summed over the task's batches, and for reading also over the readers.
  BatchTimes phases{};
  /// The most threads that read for the device at once.
  std::uint32_t readers = 0;
  std::uint64_t input_bytes = 0;
  CopiedBytes copied;
  CacheCounts cache;
  OperatorCounts operators;
  std::vector<GpuFallback> fallbacks;
  std::vector<StreamCount> stream_changes;
  /// In the stage so far.
  std::uint64_t peak_memory_bytes = 0;
  std::optional<TileRates> tile_rates;

  void note(const TileMeter& meter) {
    if (meter.tiles() > 0) tile_rates = meter.rates();
  }

  void fields(auto& archive) {
    archive(ended, copy_seconds, host_wait_seconds, idle_thread_seconds, phases, readers,
            input_bytes, copied, cache, operators, fallbacks, stream_changes, peak_memory_bytes,
            tile_rates);
  }
};

/// Where a batch's items came from.
enum class Found : std::uint8_t { at_source, on_host, on_device };

struct BatchRecord {
  std::uint64_t input_bytes = 0;
  Found found = Found::at_source;
  BatchTimes times{};
};

/// Adds up the batches of one task on a cached input.
class CacheTally {
 public:
  void add(ItemRange range, const BatchRecord& batch);

  /// `completion` has its seconds. `threads` ran the batches side by side.
  void report(std::uint64_t room_bytes, std::uint32_t threads, Completion& completion,
              TaskUsage& usage);

 private:
  TaskTally task_;
  CacheCounts counts_;
};

}  // namespace yoke::detail
