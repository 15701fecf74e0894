#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <yoke/scheduler/model/emulated_timing.hpp>

namespace yoke::detail {

/// The timelines of a simulated device: one for each thread of a CPU, or else a single one.
class VirtualThreads {
 public:
  VirtualThreads(const EmulatedSpeeds& speeds, const std::vector<EmulatedEvent>& events)
      : threads_(std::max<std::size_t>(speeds.threads, 1), {{speeds, events}}) {
    retime(speeds, events);
  }

  void retime(EmulatedSpeeds speeds, const std::vector<EmulatedEvent>& events) {
    speeds.work_per_second /= static_cast<double>(threads_.size());
    for (Thread& thread : threads_) thread.timing.retime(speeds, events);
  }

  /// On the thread that is free first.
  EmulatedTiming::Outcome enqueue(const EmulatedTiming::Batch& batch) {
    Thread& thread = *std::ranges::min_element(threads_, {}, &Thread::free_at);
    const EmulatedTiming::Outcome outcome = thread.timing.enqueue(batch);
    thread.free_at = outcome.at;
    return outcome;
  }

 private:
  struct Thread {
    EmulatedTiming timing;
    double free_at = 0;
  };

  std::vector<Thread> threads_;
};

}  // namespace yoke::detail
