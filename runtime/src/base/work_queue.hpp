#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "base/threads.hpp"

namespace yoke::detail {

/// Runs work in the order that it came, on threads that start as they are needed. Work must not
/// throw, and must co-own all that it touches. Any thread may call.
class WorkQueue {
 public:
  /// Each thread calls `around` with its body.
  using Around = std::function<void(const std::function<void()>& body)>;

  WorkQueue(std::uint32_t threads, Around around) : threads_(threads), around_(std::move(around)) {}

  std::uint32_t threads() const { return threads_; }
  void post(std::function<void()> work);
  /// Drops what waits and all that comes later, and gives what is running a moment to end. Not for
  /// the queue's own threads.
  void close();

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> waiting;
    std::uint32_t started = 0;
    std::uint32_t idle = 0;
    bool closed = false;

    void serve();
  };

  std::uint32_t threads_;
  Around around_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  LeavableThreads running_;
};

}  // namespace yoke::detail
