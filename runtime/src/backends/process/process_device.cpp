#include "backends/process/process_device.hpp"

#include <algorithm>
#include <utility>

#include "backends/process/process_core.hpp"
#include "job/process_jobs.hpp"

namespace yoke::detail {
namespace {

class ProcessDevice final : public Device {
 public:
  ProcessDevice(std::unique_ptr<Device> children, std::unique_ptr<Device> host)
      : children_(std::move(children)), host_(std::move(host)) {}

  void submit(Order order) override {
    latest_ = runs_in_processes(order.stage->plan.job.key) ? children_.get() : host_.get();
    latest_->submit(std::move(order));
  }
  void ask(PeerRequest request) override { host_->ask(std::move(request)); }
  void drop_cached(DatasetId dataset) override { host_->drop_cached(dataset); }
  void evict_cached(DatasetId dataset) override { host_->evict_cached(dataset); }
  void wake() override {
    children_->wake();
    host_->wake();
  }
  std::uint64_t batches_finished() const override {
    return children_->batches_finished() + host_->batches_finished();
  }
  std::uint64_t check_in() override { return std::max(children_->check_in(), host_->check_in()); }
  StageId ready_stage() const override { return latest_->ready_stage(); }

  void stop() override {
    children_->stop();
    host_->stop();
  }
  // This process has nothing on the GPU.
  bool wait_until_drained(TimePoint) override { return true; }
  void join_or_leave(TimePoint deadline, ExitHandlers) override {
    deadline = std::min(deadline, seconds_after(Clock::now(), WorkQueue::patience_seconds));
    children_->join_or_leave(deadline, ExitHandlers::run);
    host_->join_or_leave(deadline, ExitHandlers::run);
  }

 private:
  std::unique_ptr<Device> children_;
  std::unique_ptr<Device> host_;
  /// The one that got the last order.
  Device* latest_ = host_.get();
};

}  // namespace

std::unique_ptr<Device> make_process_device(ProcessDeviceSpec spec, std::unique_ptr<Device> host,
                                            DeviceContext context) {
  const std::uint32_t threads = ProcessCore::threads_for(spec.place.device);
  return std::make_unique<ProcessDevice>(
      std::make_unique<ThreadedDevice>(
          std::make_shared<ProcessCore>(std::move(spec), std::move(context)), threads),
      std::move(host));
}

}  // namespace yoke::detail
