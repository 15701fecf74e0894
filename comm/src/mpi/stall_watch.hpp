#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace yoke::detail {

/// Ends the process if a call that should return at once does not, as in Open MPI after a peer has
/// died in a transfer. It counts its own wake-ups, so a run that was suspended is spared.
class StallWatch {
 public:
  explicit StallWatch(int rank)
      : thread_([this, rank](const std::stop_token& stop) { watch(stop, rank); }) {}

  void set_limit(double seconds) { limit_seconds_ = seconds; }

  /// From one thread only.
  template <class Call>
  int run(const char* name, Call call) {
    name_.store(name, std::memory_order_relaxed);
    calls_.store(calls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    const int status = call();
    name_.store(nullptr, std::memory_order_relaxed);
    return status;
  }

 private:
  void watch(const std::stop_token& stop, int rank) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    std::uint64_t last_calls = 0;
    for (int stalled_seconds = 0; !stop.stop_requested();) {
      stopped.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
      const char* const name = name_;
      const std::uint64_t calls = calls_;
      stalled_seconds = name != nullptr && calls == last_calls ? stalled_seconds + 1 : 0;
      last_calls = calls;
      if (stalled_seconds < limit_seconds_) continue;
      std::fprintf(stderr, "yoke: rank %d: the MPI library has been stuck in %s for %d s\n", rank,
                   name, stalled_seconds);
      std::_Exit(1);
    }
  }

  std::atomic<const char*> name_ = nullptr;
  std::atomic<std::uint64_t> calls_ = 0;
  std::atomic<double> limit_seconds_ = 20;
  std::jthread thread_;
};

}  // namespace yoke::detail
