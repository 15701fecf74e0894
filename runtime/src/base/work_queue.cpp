#include "base/work_queue.hpp"

#include <utility>

namespace yoke::detail {

void WorkQueue::post(std::function<void()> work) {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->closed) return;
  shared_->waiting.push_back(std::move(work));
  shared_->changed.notify_one();
  if (shared_->waiting.size() <= shared_->idle || shared_->started == threads_) return;
  running_.start([shared = shared_, around = around_] { around([&] { shared->serve(); }); });
  ++shared_->started;
}

void WorkQueue::close() {
  std::unique_lock lock(shared_->mutex);
  shared_->closed = true;
  const auto dropped = std::exchange(shared_->waiting, {});
  lock.unlock();
  shared_->changed.notify_all();
  running_.join_or_leave(seconds_after(Clock::now(), LeavableThreads::patience_seconds));
}

void WorkQueue::Shared::serve() {
  std::unique_lock lock(mutex);
  while (true) {
    ++idle;
    changed.wait(lock, [&] { return closed || !waiting.empty(); });
    --idle;
    if (closed) return;
    std::function<void()> work = std::move(waiting.front());
    waiting.pop_front();
    lock.unlock();
    std::exchange(work, nullptr)();
    lock.lock();
  }
}

}  // namespace yoke::detail
