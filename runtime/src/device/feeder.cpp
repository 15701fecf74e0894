#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "device/pause.hpp"
#include "device/pipeline.hpp"
#include "device/threaded_device.hpp"

namespace yoke::detail {
namespace {

/// The thread that drives an engine. A stage keeps its seat until it ends, or until it is idle and
/// another needs the room.
class Feeder final : public DeviceCore {
 public:
  Feeder(std::unique_ptr<Engine> engine, ReaderShare readers, DeviceContext context)
      : DeviceCore(std::move(context)), engine_(std::move(engine)), readers_(std::move(readers)) {
    engine_->store().spill_to(context_.host_cache);
    engine_->report_losses_to(context_.block_loss);
  }

  void serve(std::uint32_t) override {
    sharpen_timers();
    bool busy = false;
    while (std::optional<Mail> mail = take_mail(busy)) {
      for (Seat& seat : seats_) {
        if (seat && seat->stage()->ended) close(seat);
      }
      std::erase_if(parked_, [](const auto& parked) { return parked.first->ended.load(); });
      for (const DatasetId dataset : mail->dropped) engine_->store().drop(dataset);
      for (const DatasetId dataset : mail->evicted) engine_->store().evict(dataset);
      if (mail->request) answer(*mail->request);
      std::ranges::move(mail->orders, std::back_inserter(waiting_));
      busy = mail->request.has_value();
      if (busy || pause_.holds()) continue;
      admit_waiting();
      for (Seat& seat : seats_) busy |= seat && step(seat);
    }
    seats_ = {};
    reader_threads_.close();
    engine_->close_store();
    note_drained();
    engine_.reset();
  }

  std::uint64_t check_in() override {
    std::uint64_t positions = 0;
    for (const auto& of_seat : largest_batches_) positions = std::max(positions, of_seat.load());
    return positions;
  }

 private:
  using Seat = std::unique_ptr<Pipeline>;
  using StagePtr = std::shared_ptr<const Stage>;
  /// A job, and a kind of Step.
  using StageKind = std::pair<std::string, std::size_t>;
  struct Mail {
    std::vector<DatasetId> dropped;
    std::vector<DatasetId> evicted;
    std::optional<PeerRequest> request{};
    /// Only once no request is left, since a stage follows the requests before it.
    std::vector<Order> orders{};
  };

  std::optional<TimePoint> next_poll() const {
    if (pause_.until()) return pause_.until();
    std::optional<TimePoint> next;
    for (const Seat& seat : seats_) {
      const std::optional<TimePoint> own = seat ? seat->next_poll() : std::nullopt;
      if (own && (!next || *own < *next)) next = own;
    }
    return next;
  }

  void wake() {
    {
      const std::lock_guard lock(mutex_);
      woken_ = true;
    }
    changed_.notify_all();
  }

  /// Unless `busy`, first sleeps until there is something to do. Nothing once the device stops.
  std::optional<Mail> take_mail(bool busy) {
    std::unique_lock lock(mutex_);
    if (!busy) {
      const auto woken = [&] { return woken_; };
      if (const std::optional<TimePoint> next = next_poll()) {
        changed_.wait_until(lock, *next, woken);
      } else {
        changed_.wait(lock, woken);
      }
    }
    woken_ = false;
    if (stopping_) return std::nullopt;
    Mail mail{std::exchange(dropped_, {}), std::exchange(evicted_, {})};
    if (requests_.empty()) {
      mail.orders.swap(inbox_);
    } else {
      mail.request = std::move(requests_.front());
      requests_.pop_front();
    }
    return mail;
  }

  void pause(RollCall call) {
    const TimePoint deadline = seconds_after(Clock::now(), Pause::patience_seconds);
    for (const Seat& seat : seats_) {
      if (seat && !seat->wait_until_readers_idle(deadline)) throw Pause::busy();
    }
    pause_.begin(call);
  }

  void answer(const PeerRequest& request) {
    const auto interrupted = [&] {
      const std::lock_guard lock(mutex_);
      return stopping_ || !requests_.empty();
    };
    PeerReply reply{request.round, request.device};
    try {
      if (const auto* call = std::get_if<RollCall>(&request.step)) pause(*call);
      engine_->take_step(request.step, interrupted, reply);
    } catch (...) {
      reply.failure = Failure::current();
    }
    ++batches_finished_;
    if (!is_answered(request.step)) return pause_.end();
    reply.copied = engine_->take_copied();
    context_.answer(std::move(reply));
  }

  void admit_waiting() {
    std::set<StagePtr> blocked;
    for (Order& order : std::exchange(waiting_, {})) {
      if (is_void(order)) continue;
      if (Pipeline* pipeline = blocked.contains(order.stage) ? nullptr : pipeline_for(order)) {
        pipeline->add(std::move(order));
      } else if (!is_void(order)) {
        blocked.insert(order.stage);
        waiting_.push_back(std::move(order));
      }
    }
  }

  bool is_empty() const { return std::ranges::count(seats_, Seat()) == std::ssize(seats_); }

  bool has_room_for(const Stage& stage) const {
    if (is_empty()) return true;
    if (stage.plan.id == needs_all_ || std::ranges::count(seats_, Seat()) == 0) return false;
    const auto is_sociable = [](const StagePlan& plan) {
      return plan.job.memory_bytes && plan.maps() && !plan.job.needs.blocking;
    };
    auto bytes = static_cast<double>(stage.plan.job.memory_bytes.value_or(0));
    for (const Seat& seat : seats_) {
      if (!seat) continue;
      const Stage& other = *seat->stage();
      if (!is_sociable(other.plan) || !engine_->may_overlap(stage, other)) return false;
      bytes += static_cast<double>(other.plan.job.memory_bytes.value_or(0));
    }
    return is_sociable(stage.plan) && bytes <= static_cast<double>(engine_->budget().limit_bytes());
  }

  /// Null if the order must wait, or its stage has failed.
  Pipeline* pipeline_for(const Order& order) {
    for (const Seat& seat : seats_) {
      if (seat && seat->stage() == order.stage) return seat.get();
    }
    for (Seat& seat : seats_) {
      if (seat && seat->is_idle() && !has_room_for(*order.stage)) close(seat);
    }
    if (!has_room_for(*order.stage)) return nullptr;

    const bool is_alone = is_empty();
    if (is_alone) engine_->budget().restart_peak();
    Seat& seat = *std::ranges::find(seats_, Seat());
    const auto place = static_cast<std::size_t>(&seat - seats_.data());
    ready_stage_ = StageId{};
    const JobCodeScope job_code(order.stage->plan.faults.label);
    try {
      seat = std::make_unique<Pipeline>(
          Pipeline::Device{*engine_, readers_, reader_threads_, [this] { wake(); },
                           batches_finished_, largest_batches_[place]},
          static_cast<SeatId>(place), order.stage, learned_for(order.stage));
      ready_stage_ = order.stage->plan.id;
    } catch (...) {
      if (is_alone || Failure::current().kind != Failure::Kind::device_unfit) {
        fail(order, false);
        return nullptr;
      }
      needs_all_ = order.stage->plan.id;
      return pipeline_for(order);
    }
    return seat.get();
  }

  static StageKind kind_of(const Stage& stage) {
    return {stage.plan.job.key, stage.plan.step.index()};
  }

  const Tuning* learned_for(const StagePtr& stage) const {
    if (const auto parked = parked_.find(stage); parked != parked_.end()) return &parked->second;
    const auto known = tunings_.find(kind_of(*stage));
    return known != tunings_.end() ? &known->second : nullptr;
  }

  void close(Seat& seat) {
    tunings_.insert_or_assign(kind_of(*seat->stage()), seat->tuning());
    if (!seat->stage()->ended) parked_.insert_or_assign(seat->stage(), seat->tuning());
    seat.reset();
    // Buffers are rounded up to as much as twice their contents.
    engine_->trim_host_memory(2 * readers_.limits.most_bytes);
  }

  bool step(Seat& seat) {
    ready_stage_ = seat->stage()->plan.id;
    const JobCodeScope job_code(seat->stage()->plan.faults.label);
    try {
      if (std::optional<Outcome> outcome = seat->finish_task()) {
        context_.report(std::move(*outcome));
        return true;
      }
      return seat->step();
    } catch (...) {
      fail(seat->current_order(), true);
      close(seat);
      return true;
    }
  }

  /// Call inside a catch block.
  void fail(const Order& order, bool was_set_up) {
    failed_stages_.insert(order.stage->plan.id);
    context_.report({.order = order, .failure = Failure::current(), .was_set_up = was_set_up});
  }

  std::unique_ptr<Engine> engine_;
  ReaderShare readers_;
  /// Each stage limits its own number of readers.
  WorkQueue reader_threads_{WorkQueue::unlimited_threads};
  std::map<StageKind, Tuning> tunings_;
  /// Of the stages that gave up their seat before their end.
  std::map<StagePtr, Tuning> parked_;
  std::array<Seat, most_seats> seats_;
  /// By seat. Each outlasts its stage, as the stage's batches may.
  std::array<std::atomic<std::uint64_t>, most_seats> largest_batches_{};
  /// For a seat.
  std::vector<Order> waiting_;
  /// It found no memory beside others.
  StageId needs_all_{};
  Pause pause_;
};

}  // namespace

std::unique_ptr<Device> make_pipelined_device(std::unique_ptr<Engine> engine, ReaderShare readers,
                                              DeviceContext context) {
  return std::make_unique<ThreadedDevice>(
      std::make_shared<Feeder>(std::move(engine), std::move(readers), std::move(context)), 1);
}

}  // namespace yoke::detail
