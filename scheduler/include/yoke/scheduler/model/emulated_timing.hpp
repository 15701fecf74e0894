#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include <yoke/scheduler/model/stream_tuner.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// How cost is spread over the items of a job. Every shape averages one unit an item.
enum class WorkShape : std::uint8_t { uniform, ramp, spike, falling, heavy_tail };

/// The units of work in `range`, of a job of `total_items`.
double work_in(WorkShape shape, ItemRange range, std::uint64_t total_items);

enum class EmulatedFault : std::uint8_t { none, hang, error };

struct EmulatedEvent {
  double at_seconds = 0;
  double speed_factor = 1;
  EmulatedFault fault = EmulatedFault::none;
};

struct EmulatedSpeeds {
  double work_per_second = 1;
  double overhead_seconds = 20e-6;
  double link_bytes_per_second = std::numeric_limits<double>::infinity();
  /// The items that it works on side by side. A batch of fewer takes as long as one of that many.
  std::uint64_t width = 1;
  /// Above 0, it is a CPU whose threads share `work_per_second`. Only the simulator has those.
  std::uint64_t threads = 0;
};

/// The largest batch of an emulated device that has `room_bytes` for the batches in flight.
constexpr std::uint64_t emulated_batch_bytes(std::uint64_t room_bytes, std::uint32_t streams) {
  // One share is spare, since batches vary.
  return std::min(std::uint64_t{1} << 20, room_bytes / (streams + 1));
}

/// The timeline of an emulated device: one compute engine and one copy engine in each direction,
/// each doing one batch at a time. Times are seconds since the first job started.
class EmulatedTiming {
 public:
  struct Batch {
    double ready_at = 0;
    std::uint64_t upload_bytes = 0;
    double work = 0;
    std::uint64_t download_bytes = 0;
    double overhead_factor = 1;
    /// The items that share `work`. With 0, as for a tile, the device's width has no effect.
    std::uint64_t items = 0;
  };
  struct Outcome {
    /// When the batch is done, or when it meets the fault.
    double at = 0;
    EmulatedFault fault = EmulatedFault::none;
    BatchTimes times{};
  };

  EmulatedTiming(EmulatedSpeeds speeds, std::vector<EmulatedEvent> events);

  /// For the batches queued from now on.
  void retime(EmulatedSpeeds speeds, std::vector<EmulatedEvent> events);

  /// Queues `batch` behind those before it.
  Outcome enqueue(const Batch& batch);

 private:
  Outcome compute(double start, double work) const;

  EmulatedSpeeds speeds_;
  std::vector<EmulatedEvent> events_;
  double upload_free_at_ = 0;
  double compute_free_at_ = 0;
  double download_free_at_ = 0;
};

}  // namespace yoke::detail
