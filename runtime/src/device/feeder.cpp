#include <map>
#include <string>
#include <utility>
#include <vector>

#include "device/pipeline.hpp"
#include "device/threaded_device.hpp"

namespace yoke::detail {
namespace {

/// The thread that drives an engine.
class Feeder final : public DeviceCore {
 public:
  Feeder(std::unique_ptr<Engine> engine, DeviceContext context)
      : DeviceCore(std::move(context)), engine_(std::move(engine)) {
    engine_->cache().spill_to(context_.host_cache);
  }

  void serve(std::uint32_t) override {
    sharpen_timers();
    bool busy = false;
    while (std::optional<Mail> mail = take_mail(busy)) {
      if (pipeline_ && pipeline_->stage()->ended) pipeline_.reset();
      for (const DatasetId dataset : mail->dropped) engine_->cache().drop(dataset);
      if (mail->request) answer(*mail->request);
      for (Order& order : mail->orders) admit(std::move(order));
      busy = mail->request || (pipeline_ && step());
    }
    pipeline_.reset();
    engine_.reset();
  }

 private:
  struct Mail {
    std::vector<DatasetId> dropped;
    std::optional<PeerRequest> request{};
    /// Only once no request is left, since a stage follows the requests before it.
    std::deque<Order> orders{};
  };

  /// Unless `busy`, first sleeps until there is something to do. Nothing once the device stops.
  std::optional<Mail> take_mail(bool busy) {
    std::unique_lock lock(mutex_);
    if (!busy) {
      const auto woken = [&] { return woken_; };
      if (const auto next_poll = pipeline_ ? pipeline_->next_poll() : std::nullopt) {
        changed_.wait_until(lock, *next_poll, woken);
      } else {
        changed_.wait(lock, woken);
      }
    }
    woken_ = false;
    if (stopping_) return std::nullopt;
    Mail mail{std::exchange(dropped_, {})};
    if (requests_.empty()) {
      mail.orders.swap(inbox_);
    } else {
      mail.request = std::move(requests_.front());
      requests_.pop_front();
    }
    return mail;
  }

  void answer(const PeerRequest& request) {
    const auto interrupted = [&] {
      const std::lock_guard lock(mutex_);
      return stopping_ || !requests_.empty();
    };
    PeerReply reply{request.round, request.device};
    try {
      engine_->take_step(request.step, interrupted, reply);
    } catch (...) {
      reply.failure = Failure::current();
    }
    ++batches_finished_;
    if (std::holds_alternative<Unstage>(request.step)) return;
    reply.copied = engine_->take_copied();
    context_.answer(std::move(reply));
  }

  void admit(Order order) {
    const StagePlan& plan = order.stage->plan;
    if (order.stage->ended || plan.id == failed_stage_) return;
    if (!pipeline_ || pipeline_->stage() != order.stage) {
      pipeline_.reset();
      engine_->budget().restart_peak();
      try {
        pipeline_ = std::make_unique<Pipeline>(
            *engine_, order.stage, tunings_[{plan.job_key, plan.step.index()}], batches_finished_);
        ready_stage_ = plan.id;
      } catch (...) {
        return fail(order);
      }
    }
    pipeline_->add(std::move(order));
  }

  bool step() {
    try {
      if (std::optional<Outcome> outcome = pipeline_->finish_task()) {
        context_.report(std::move(*outcome));
        return true;
      }
      return pipeline_->finish_batch() || pipeline_->start_batch();
    } catch (...) {
      fail(pipeline_->current_order());
      pipeline_.reset();
      return false;
    }
  }

  /// Call inside a catch block.
  void fail(const Order& order) {
    failed_stage_ = order.stage->plan.id;
    context_.report({.order = order, .failure = Failure::current()});
  }

  std::unique_ptr<Engine> engine_;
  /// By job and kind of Step.
  std::map<std::pair<std::string, std::size_t>, Tuning> tunings_;
  std::unique_ptr<Pipeline> pipeline_;
  StageId failed_stage_{};
};

}  // namespace

std::unique_ptr<Device> make_pipelined_device(std::unique_ptr<Engine> engine,
                                              DeviceContext context) {
  return std::make_unique<ThreadedDevice>(
      std::make_shared<Feeder>(std::move(engine), std::move(context)), 1);
}

}  // namespace yoke::detail
