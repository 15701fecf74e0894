#include "cluster/master/errands.hpp"

#include <utility>

namespace yoke::detail {

Errands::~Errands() {
  if (!queue_) return;
  const std::lock_guard lock(queue_->mutex);
  queue_->closed = true;
  queue_->changed.notify_one();
}

void Errands::run(std::function<void()> work, Then then) {
  if (!queue_) {
    queue_ = std::make_shared<Queue>();
    thread_.start([queue = queue_, loop = loop_] { serve(*queue, *loop); });
  }
  const std::lock_guard lock(queue_->mutex);
  queue_->waiting.emplace_back(std::move(work), std::move(then));
  queue_->changed.notify_one();
}

void Errands::serve(Queue& queue, EventLoop& loop) {
  while (true) {
    std::unique_lock lock(queue.mutex);
    queue.changed.wait(lock, [&] { return queue.closed || !queue.waiting.empty(); });
    if (queue.closed) return;
    auto errand = std::move(queue.waiting.front());
    queue.waiting.pop_front();
    lock.unlock();
    std::optional<Failure> failure;
    try {
      std::exchange(errand.first, nullptr)();
    } catch (...) {
      failure = Failure::current();
    }
    loop.post([then = std::move(errand.second), failure] { then(failure); });
  }
}

}  // namespace yoke::detail
