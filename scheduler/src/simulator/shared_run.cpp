#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <stdexcept>

#include <yoke/scheduler/simulator/shared_run.hpp>

#include "virtual_device.hpp"

namespace yoke::detail {
namespace {

/// Times of which each is set anew again and again, by a key.
template <class Key>
class Alarms {
 public:
  void set(Key key, double at) {
    if (const auto known = times_.extract(key)) order_.erase({known.mapped(), key});
    if (std::isinf(at)) return;
    times_[key] = at;
    order_.emplace(at, key);
  }
  double next() const {
    return order_.empty() ? std::numeric_limits<double>::infinity() : order_.begin()->first;
  }
  Key next_key() const { return order_.begin()->second; }

 private:
  std::map<Key, double> times_;
  std::set<std::pair<double, Key>> order_;
};

std::vector<SharedDevice> shared_devices(const std::vector<ModelId>& models) {
  std::vector<SharedDevice> devices;
  devices.reserve(models.size());
  for (const ModelId model : models) devices.push_back({model});
  return devices;
}

class SharedRun {
 public:
  SharedRun(const SharedRunSpec& spec, const std::vector<ArrivingJob>& jobs)
      : spec_(spec),
        jobs_(jobs),
        random_(spec.settings.seed),
        share_(shared_devices(spec.models), spec.policy),
        devices_(spec.models.size()),
        results_(jobs.size()) {}

  std::vector<SharedJobResult> run() && {
    for (std::size_t arrived = 0; ended_ < jobs_.size();) {
      const double arrival = arrived < jobs_.size() ? jobs_[arrived].arrival_seconds : no_time;
      const double letter = letters_.empty() ? no_time : letters_.front().at;
      const double next =
          std::min({arrival, letter, wakes_.next(), timers_.next(), share_.timer()});
      if (std::isinf(next)) throw std::logic_error("the simulation waits for nothing");
      now_ = std::max(now_, next);
      if (next == arrival) {
        share_.add(ClaimId{arrived}, jobs_[arrived].claim, now_);
        waiting_.insert(ClaimId{arrived++});
        may_start_ = true;
      } else if (next == wakes_.next()) {
        advance(wakes_.next_key());
        continue;
      } else if (next == letter) {
        const Letter first = std::move(letters_.front());
        letters_.pop_front();
        deliver(first);
      } else if (next == timers_.next()) {
        const ClaimId id = timers_.next_key();
        running_.at(id).on_timer(now_);
        after_event(id);
      }
      settle();
    }
    return std::move(results_);
  }

 private:
  static constexpr double no_time = std::numeric_limits<double>::infinity();

  /// Between the master and a device, either way. All take equally long.
  struct Letter {
    double at = 0;
    ClaimId job{};
    Decisions decisions{};
    std::optional<Completion> completion{};
  };
  struct Seat {
    VirtualDevice device{{}};
    std::optional<ClaimId> id;
    SimulatedJob job;
    SimulatedWork work;
  };

  static std::size_t number(ClaimId id) { return static_cast<std::size_t>(id); }

  void settle() {
    for (bool changed = true; changed;) {
      changed = false;
      for (const auto& [id, change] : share_.decide(now_)) {
        if (spec_.on_hand_over) spec_.on_hand_over(number(id), change, now_);
        running_.at(id).hand_over(change.granted, change.revoked, now_);
        send_decisions(id);
      }
      if (!std::exchange(may_start_, false)) return;
      std::erase_if(waiting_, [&](ClaimId id) {
        if (changed || !share_.may_start(id)) return false;
        start(id);
        return changed = may_start_ = true;
      });
    }
  }

  void start(ClaimId id) {
    const ArrivingJob& job = jobs_[number(id)];
    StageSpec stage{.items = job.items, .devices = {}, .seal_seconds = job.seal_seconds};
    stage.shares = true;
    std::vector<SpeedProfile>& profiles = profiles_[job.name];
    profiles.resize(job.speeds.size());
    for (const ModelId model : spec_.models)
      stage.devices.push_back(
          {job.speeds[index_of(model)] > 0 ? 1U : 0U, {}, profiles[index_of(model)]});
    share_.attach(id, running_.try_emplace(id, stage, make_adaptive(), now_).first->second, 0);
    after_event(id);
  }

  void send_decisions(ClaimId id) {
    StageScheduler& stage = running_.at(id);
    if (Decisions made = stage.take_decisions(); !made.tasks.empty() || !made.recalls.empty())
      letters_.push_back({now_ + spec_.settings.message_seconds, id, std::move(made)});
    timers_.set(id, stage.timer());
  }

  void after_event(ClaimId id) {
    const StageScheduler& stage = running_.at(id);
    send_decisions(id);
    share_.on_change(id);
    if (!stage.complete()) return;
    SharedJobResult& result = results_[number(id)];
    result.end_seconds = now_;
    for (std::uint32_t i = 0; i < devices_.size(); ++i) {
      const DeviceTotals totals = stage.totals(DeviceId{i});
      result.items.push_back(totals.committed_items);
      result.busy_seconds.push_back(totals.busy_seconds);
      if (totals.profile.items_per_second > 0)
        profiles_[jobs_[number(id)].name][index_of(spec_.models[i])] = totals.profile;
    }
    share_.remove(id);
    timers_.set(id, no_time);
    running_.erase(id);
    ++ended_;
    may_start_ = true;
  }

  void deliver(const Letter& letter) {
    const auto stage = running_.find(letter.job);
    if (stage == running_.end()) return;
    if (letter.completion) {
      const auto committed = stage->second.on_completion(*letter.completion, now_);
      if (committed && spec_.on_commit) spec_.on_commit(number(letter.job), *committed, now_);
      return after_event(letter.job);
    }
    for (const Task& task : letter.decisions.tasks) seat(task.device, letter.job).add(task, now_);
    for (const Recall& recall : letter.decisions.recalls) {
      if (devices_[index_of(recall.device)].id != letter.job) continue;
      devices_[index_of(recall.device)].device.recall(recall.task);
      advance(recall.device);
    }
    for (const Task& task : letter.decisions.tasks) advance(task.device);
  }

  VirtualDevice& seat(DeviceId device, ClaimId id) {
    Seat& seat = devices_[index_of(device)];
    if (seat.id == id) return seat.device;
    if (seat.id && running_.contains(*seat.id) && !seat.device.idle())
      throw std::logic_error("two jobs have one device");
    const ArrivingJob& job = jobs_[number(id)];
    seat.id = id;
    seat.job = {
        .name = job.name, .items = job.items, .is_shared = true, .seal_seconds = job.seal_seconds};
    seat.device.retime(
        {job.speeds[index_of(spec_.models[index_of(device)])], spec_.overhead_seconds}, {});
    seat.device.begin(seat.job, spec_.settings, random_, seat.work);
    return seat.device;
  }

  void advance(DeviceId device) {
    Seat& seat = devices_[index_of(device)];
    std::vector<VirtualDevice::Done> done;
    seat.device.advance(now_, done);
    for (VirtualDevice::Done& task : done) {
      letters_.push_back(
          {now_ + spec_.settings.message_seconds, seat.id.value(), {}, std::move(task.completion)});
    }
    wakes_.set(device, seat.device.next_event());
  }

  const SharedRunSpec& spec_;
  const std::vector<ArrivingJob>& jobs_;
  Random random_;
  ShareScheduler share_;
  std::vector<Seat> devices_;
  std::set<ClaimId> waiting_;
  /// A job has come or gone since those were last asked about.
  bool may_start_ = false;
  std::map<ClaimId, StageScheduler> running_;
  /// By name, and then by ModelId.
  std::map<std::string, std::vector<SpeedProfile>> profiles_;
  std::deque<Letter> letters_;
  Alarms<DeviceId> wakes_;
  Alarms<ClaimId> timers_;
  double now_ = 0;
  std::size_t ended_ = 0;
  std::vector<SharedJobResult> results_;
};

}  // namespace

std::vector<SharedJobResult> simulate_sharing(const SharedRunSpec& spec,
                                              const std::vector<ArrivingJob>& jobs) {
  return SharedRun(spec, jobs).run();
}

}  // namespace yoke::detail
