#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "base/work_queue.hpp"
#include "device/device.hpp"

namespace yoke::detail {

/// What a device's threads share with its handle. The threads co-own it.
class DeviceCore {
 public:
  explicit DeviceCore(DeviceContext context) : context_(std::move(context)) {}
  virtual ~DeviceCore() = default;

  /// The body of each thread. Returns once `stopping_` is set.
  virtual void serve(std::uint32_t thread) = 0;
  /// These two are for the rank's loop, and take no lock of the device.
  virtual std::uint64_t check_in() = 0;
  /// Has running batches look soon at whether they should go on.
  virtual void interrupt() {}
  /// Under the lock. Whether waking any one thread is enough for `order`.
  virtual bool needs_one_thread(const Order&) const { return false; }

 protected:
  friend class ThreadedDevice;

  bool is_void(const Order& order) const {
    return order.stage->ended || failed_stages_.contains(order.stage->plan.id);
  }

  /// For a feeder that is stopping, once nothing is in flight and no job's code is running.
  void note_drained() {
    const std::lock_guard lock(mutex_);
    drained_ = true;
    changed_.notify_all();
  }

  const DeviceContext context_;
  std::atomic<std::uint64_t> batches_finished_ = 0;
  std::atomic<StageId> ready_stage_{};
  /// Under the lock, where there are several threads.
  std::set<StageId> failed_stages_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Order> inbox_;
  std::deque<PeerRequest> requests_;
  std::vector<DatasetId> dropped_;
  std::vector<DatasetId> evicted_;
  /// Set with every notification; a thread that works outside the lock checks it before it sleeps.
  bool woken_ = false;
  bool stopping_ = false;
  bool drained_ = false;
};

class ThreadedDevice final : public Device {
 public:
  ThreadedDevice(std::shared_ptr<DeviceCore> core, std::uint32_t thread_count)
      : core_(std::move(core)) {
    for (std::uint32_t thread = 0; thread < thread_count; ++thread) {
      threads_.post([core = core_, thread] { core->serve(thread); });
    }
  }
  ~ThreadedDevice() override { stop(); }

  void submit(Order order) override {
    std::unique_lock lock(core_->mutex_);
    const bool needs_one = core_->needs_one_thread(order);
    core_->inbox_.push_back(std::move(order));
    core_->woken_ = true;
    lock.unlock();
    needs_one ? core_->changed_.notify_one() : core_->changed_.notify_all();
  }
  void ask(PeerRequest request) override {
    notify([&] { core_->requests_.push_back(std::move(request)); });
  }
  void drop_cached(DatasetId dataset) override {
    notify([&] { core_->dropped_.push_back(dataset); });
  }
  void evict_cached(DatasetId dataset) override {
    notify([&] { core_->evicted_.push_back(dataset); });
  }
  void wake() override {
    core_->interrupt();
    notify([] {});
  }
  std::uint64_t batches_finished() const override { return core_->batches_finished_; }
  std::uint64_t check_in() override { return core_->check_in(); }
  StageId ready_stage() const override { return core_->ready_stage_; }
  void stop() override {
    notify([&] { core_->stopping_ = true; });
  }
  bool wait_until_drained(TimePoint deadline) override {
    std::unique_lock lock(core_->mutex_);
    return core_->changed_.wait_until(lock, deadline, [&] { return core_->drained_; });
  }
  void join_or_leave(TimePoint deadline, ExitHandlers handlers) override {
    threads_.finish(deadline, handlers);
  }

 private:
  template <class Change>
  void notify(Change change) {
    {
      const std::lock_guard lock(core_->mutex_);
      change();
      core_->woken_ = true;
    }
    core_->changed_.notify_all();
  }

  std::shared_ptr<DeviceCore> core_;
  WorkQueue threads_{WorkQueue::unlimited_threads};
};

}  // namespace yoke::detail
