#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/failure.hpp"
#include "base/threads.hpp"
#include "cluster/messaging/event_loop.hpp"

namespace yoke::detail {

/// Does, one after another, what the master's loop must not wait for.
class Errands {
 public:
  /// Gets what the work threw, if anything.
  using Then = std::function<void(const std::optional<Failure>&)>;

  explicit Errands(std::shared_ptr<EventLoop> loop) : loop_(std::move(loop)) {}
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands();

  /// `work` must co-own all that it touches. `then` runs on the loop.
  void run(std::function<void()> work, Then then);

 private:
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::pair<std::function<void()>, Then>> waiting;
    bool closed = false;
  };

  static void serve(Queue& queue, EventLoop& loop);

  std::shared_ptr<EventLoop> loop_;
  /// Made with the thread, by the first errand.
  std::shared_ptr<Queue> queue_;
  LeavableThreads thread_;
};

}  // namespace yoke::detail
