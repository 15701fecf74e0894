#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include <yoke/scheduler/simulator/simulator.hpp>

#include "virtual_job.hpp"

namespace yoke::detail {
namespace {

std::vector<SharedDevice> shared_devices(const std::vector<SimulatedDevice>& devices) {
  std::vector<SharedDevice> shared;
  shared.reserve(devices.size());
  for (const SimulatedDevice& device : devices) shared.push_back({device.model});
  return shared;
}

}  // namespace

/// The one event loop. It decides which jobs run, by the steps of the runtime's master.
class Simulator::Master {
 public:
  Master(const std::vector<SimulatedDevice>& devices, const SimulationSettings& settings)
      : cluster{.devices = devices,
                .settings = settings,
                .share = {shared_devices(devices), settings.share_policy},
                .ranks = {devices, cluster.settings, cluster.events,
                          std::bind_front(&Master::on_report, this)}} {}

  ClaimId submit(SimulatedJob job, double time) {
    const ClaimId id{submitted_++};
    ++unfinished_;
    results_.emplace_back();
    at(time, [this, id, arriving = std::move(job)]() mutable {
      jobs_.try_emplace(id, id, std::move(arriving), cluster);
      after_event(id);
    });
    return id;
  }

  std::vector<SimulatedResult> run() {
    while (unfinished_ > 0 && !is_stopped) {
      const double job_timer = timers_.empty() ? never : timers_.begin()->first;
      const double timer = std::max(std::min(job_timer, cluster.share.timer()), cluster.now);
      if (cluster.events.next_time() <= timer) {
        if (std::isinf(cluster.events.next_time()))
          throw std::logic_error("the simulation waits for nothing");
        cluster.events.run_next();
        continue;
      }
      cluster.now = timer;
      if (job_timer <= timer) tell(timers_.begin()->second, &JobController::on_timer, timer);
      settle();
    }
    return std::exchange(results_, {});
  }

  void at(double time, std::function<void()> action) {
    cluster.events.add(std::max(time, cluster.now), [this, act = std::move(action)](double now) {
      cluster.now = std::max(cluster.now, now);
      act();
      settle();
    });
  }

  /// Gives an event to a job's controller, unless the job has ended or has yet to arrive.
  template <class Event, class... Arguments>
  void tell(ClaimId id, Event event, const Arguments&... arguments) {
    const auto job = jobs_.find(id);
    if (job == jobs_.end()) return;
    std::invoke(event, job->second.controller, arguments...);
    after_event(id);
  }

  template <class Event, class... Arguments>
  void tell_all(Event event, const Arguments&... arguments) {
    for (auto next = jobs_.begin(); next != jobs_.end();) tell(next++->first, event, arguments...);
  }

  void lose_rank(SiteId rank, double silent_seconds, bool loses_input) {
    std::vector<DeviceId> lost;
    for (std::uint32_t i = 0; i < cluster.devices.size(); ++i) {
      if (cluster.devices[i].rank == rank) cluster.ranks.silence(lost.emplace_back(DeviceId{i}));
    }
    at(cluster.now + silent_seconds, [=, this] {
      for (const DeviceId device : lost) {
        cluster.health.retire(device);
        cluster.retirements[index_of(device)] = "retired: its rank was lost";
      }
      tell_all(&JobController::interrupt);
      loses_input ? tell_all(&JobController::on_input_lost)
                  : tell_all(&JobController::on_site_lost, rank);
    });
  }

  VirtualCluster cluster;
  bool is_stopped = false;

 private:
  using State = JobController::State;
  static constexpr double never = std::numeric_limits<double>::infinity();

  void on_report(const VirtualStage& stage, const VirtualRanks::Report& report, double now) {
    cluster.now = std::max(cluster.now, now);
    const ClaimId id = stage.claim;
    jobs_.at(id).on_report(report);
    after_event(id);
    settle();
  }

  void after_event(ClaimId id) {
    VirtualJob& job = jobs_.at(id);
    job.carry_out_commands();
    timers_.erase({std::exchange(job.timer, job.controller.timer()), id});
    if (std::isfinite(job.timer)) timers_.emplace(job.timer, id);
    const State state = job.controller.state();
    const bool is_suspended = job.controller.is_suspended();
    if (state == State::waiting) job.controller.update_winding_up(false);
    job.set_shared(state == State::running || (state == State::waiting && !is_suspended));
    const auto list = [&](std::set<ClaimId>& jobs, bool belongs) {
      has_news_ |= belongs ? jobs.insert(id).second : jobs.erase(id) > 0;
    };
    list(waiting_, state == State::waiting && !is_suspended);
    list(running_, state == State::running);
    list(winding_up_, state == State::running && (is_suspended || winding_up_.contains(id)));
    if (state != State::ended) return;
    results_[results_.size() - (submitted_ - static_cast<std::uint64_t>(id))] =
        std::move(job.result);
    jobs_.erase(id);
    --unfinished_;
  }

  void settle() {
    for (bool changed = true; changed;) {
      const std::vector<DeviceId> retired = cluster.health.take_newly_retired();
      for (const DeviceId device : retired) {
        cluster.share.retire(device);
        tell_all(&JobController::on_retired, device, cluster.now);
      }
      for (const ClaimId id : std::set(winding_up_))
        tell(id, &JobController::finish_winding_up, cluster.now);
      const double turn = cluster.share.timer();
      const HandOvers changes = cluster.share.decide(cluster.now);
      has_news_ |= cluster.share.timer() != turn;
      for (const auto& [id, change] : changes) {
        if (const auto& listener = jobs_.at(id).spec.on_hand_over) listener(change);
        tell(id, &JobController::hand_over, change, cluster.now);
      }
      changed =
          !retired.empty() || !changes.empty() || (std::exchange(has_news_, false) && start_one());
    }
  }

  /// Returns whether it did anything.
  bool start_one() {
    const auto next = std::ranges::find_if(waiting_, [&](ClaimId id) {
      return !jobs_.at(id).spec.claim || cluster.share.may_start(id);
    });
    bool changed = false;
    bool is_blocked = false;
    for (const ClaimId id : running_) {
      JobController& job = jobs_.at(id).controller;
      const bool is_in_the_way = next != waiting_.end() && job.needs_devices_to_itself();
      is_blocked |= is_in_the_way;
      if (!job.update_winding_up(is_in_the_way)) continue;
      winding_up_.insert(id);
      changed = has_news_ = true;
    }
    if (changed || is_blocked || next == waiting_.end()) return changed;
    const ClaimId id = *next;
    VirtualJob& job = jobs_.at(id);
    job.is_alone = running_.empty() && (!job.spec.claim || cluster.share.may_have_all(id));
    tell(id, &JobController::start, cluster.now);
    return has_news_ = true;
  }

  std::map<ClaimId, VirtualJob> jobs_;
  std::set<ClaimId> waiting_;
  std::set<ClaimId> running_;
  std::set<ClaimId> winding_up_;
  /// One of those three has changed, or a turn has begun, since start_one() last looked.
  bool has_news_ = false;
  std::set<std::pair<double, ClaimId>> timers_;
  std::uint64_t submitted_ = 0;
  std::size_t unfinished_ = 0;
  std::vector<SimulatedResult> results_;
};

Simulator::Simulator(const std::vector<SimulatedDevice>& devices,
                     const SimulationSettings& settings)
    : master_(std::make_unique<Master>(devices, settings)) {}

Simulator::Simulator(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

ClaimId Simulator::submit(SimulatedJob job, double time) {
  return master_->submit(std::move(job), time);
}

std::vector<SimulatedResult> Simulator::run() { return master_->run(); }

void Simulator::at(double time, std::function<void()> action) {
  master_->at(time, std::move(action));
}

void Simulator::set_suspended(ClaimId job, bool is_suspended) {
  master_->tell(job, &JobController::set_suspended, is_suspended);
}

void Simulator::seal_all() { master_->tell_all(&JobController::seal_all, now()); }

void Simulator::lose_rank(SiteId rank, double silent_seconds, bool loses_input) {
  master_->lose_rank(rank, silent_seconds, loses_input);
}

void Simulator::stop() { master_->is_stopped = true; }

void Simulator::retime(DeviceId device, EmulatedSpeeds speeds,
                       const std::vector<EmulatedEvent>& events) {
  master_->cluster.ranks.device(device).retime(speeds, events);
}

double Simulator::now() const { return master_->cluster.now; }

}  // namespace yoke::detail
