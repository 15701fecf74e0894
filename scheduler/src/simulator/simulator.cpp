#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <queue>
#include <stdexcept>
#include <tuple>
#include <utility>

#include <yoke/scheduler/simulator/simulator.hpp>

#include "virtual_device.hpp"

namespace yoke::detail {

/// What lasts from job to job.
struct Simulator::Cluster {
  struct JobMemory {
    CacheRecord cache;
    std::vector<SpeedProfile> profiles;
  };

  SimulationSettings settings;
  Random random;
  std::vector<VirtualDevice> devices{};
  /// By DeviceId: why the device was retired, or empty.
  std::vector<std::string> retired{};
  /// By DeviceId: its rank's place among the ranks that have devices, or the master.
  std::vector<std::uint32_t> workers{};
  std::uint32_t worker_count = 0;
  std::map<std::string, JobMemory> jobs{};
  double now = 0;
};

/// One job: the master, the workers, and the messages between them.
class Simulator::Run {
 public:
  Run(Cluster& cluster, const SimulatedJob& job)
      : cluster_(cluster),
        job_(job),
        memory_(cluster.jobs[job.name]),
        start_(cluster.now),
        master_free_at_(start_),
        workers_(cluster.worker_count),
        wakes_at_(cluster.devices.size(), -1) {
    result_.devices.resize(cluster.devices.size());
    memory_.profiles.resize(cluster.devices.size());
    for (std::size_t i = 0; i < cluster.devices.size(); ++i) {
      result_.devices[i].sat_out = cluster.retired[i];
      cluster.devices[i].begin(job, cluster.settings, cluster.random, result_.devices[i]);
    }
  }

  SimulatedResult run(std::unique_ptr<Policy> policy) {
    start(std::move(policy));
    while (!scheduler_->complete() && !scheduler_->stranded() && !result_.failed_task) {
      const double timer = std::max(scheduler_->timer(), master_free_at_);
      if (job_.cut_off_at < (events_.empty() ? timer : std::min(timer, events_.top().at))) {
        master_free_at_ = std::max(master_free_at_, job_.cut_off_at);
        break;
      }
      if (events_.empty() || timer < events_.top().at) {
        if (std::isinf(timer)) throw std::logic_error("the simulation waits for nothing");
        scheduler_->on_timer(master_free_at_ = timer);
        send_decisions();
        continue;
      }
      const Event event = events_.top();
      events_.pop();
      (this->*event.handle)(event.index, event.at);
    }
    return finish();
  }

 private:
  struct Report {
    std::vector<Completion> completions;
    std::optional<std::pair<DeviceId, VirtualDevice::Loss>> loss{};
  };
  /// One direction between the master and a worker. Messages arrive in the order sent.
  template <class Message>
  struct Channel {
    std::deque<Message> messages;
    double last_arrival = 0;
  };
  struct Worker {
    Channel<Decisions> down;
    Channel<Report> up;
    /// Completions that no decision waits on.
    std::vector<Completion> held;
    std::size_t busy_devices = 0;
    bool ticks = false;
  };
  struct Event {
    double at = 0;
    std::uint64_t number = 0;
    void (Run::*handle)(std::uint32_t index, double now) = nullptr;
    std::uint32_t index = 0;

    bool operator>(const Event& other) const {
      return std::tie(at, number) > std::tie(other.at, other.number);
    }
  };

  void start(std::unique_ptr<Policy> policy) {
    StageSpec spec{job_.items,    {},         job_.seal_seconds, job_.ordered, job_.backups,
                   job_.holdings, job_.hints, job_.done};
    CachedPassSpec pass{job_.name, {}, cluster_.workers, job_.later_passes};
    const auto& profiles = job_.profiles.empty() ? memory_.profiles : job_.profiles;
    for (std::size_t i = 0; i < cluster_.devices.size(); ++i) {
      const bool takes_part =
          cluster_.retired[i].empty() && (!job_.only_device || index_of(*job_.only_device) == i);
      spec.devices.push_back({takes_part ? cluster_.devices[i].least_items() : 0,
                              cluster_.devices[i].rank(), profiles.at(i)});
      pass.takes_part.push_back(takes_part);
    }
    if (job_.cached) cached_.emplace(memory_.cache, pass);
    scheduler_.emplace(spec, std::move(policy), start_, cached_ ? &*cached_ : nullptr);
    send_decisions();
  }

  SimulatedResult finish() {
    cluster_.now = master_free_at_;
    result_.seconds = cluster_.now - start_;
    result_.complete = scheduler_->complete();
    // The end of a stage is announced, but for a pass over cached data that left nothing running.
    if (!job_.cached || !scheduler_->idle()) result_.messages += workers_.size() - 1;
    for (std::uint32_t i = 0; i < result_.devices.size(); ++i) {
      const DeviceTotals& totals = result_.devices[i].totals = scheduler_->totals(DeviceId{i});
      if (totals.profile.items_per_second > 0) memory_.profiles[i] = totals.profile;
    }
    return std::move(result_);
  }

  void schedule(double at, decltype(Event::handle) handle, std::uint32_t index) {
    events_.push({at, events_made_++, handle, index});
  }

  template <class Message>
  void send(std::uint32_t worker, Channel<Message>& channel, Message message, double now,
            decltype(Event::handle) handle) {
    const SimulationSettings& settings = cluster_.settings;
    if (worker != 0) {
      ++result_.messages;
      now += settings.message_seconds;
    }
    if (settings.message_jitter_seconds > 0) {
      now += settings.message_jitter_seconds * cluster_.random.share();
    }
    channel.messages.push_back(std::move(message));
    schedule(channel.last_arrival = std::max(channel.last_arrival, now), handle, worker);
  }

  template <class Message>
  static Message receive(Channel<Message>& channel) {
    Message message = std::move(channel.messages.front());
    channel.messages.pop_front();
    return message;
  }

  void send_decisions() {
    const Decisions all = scheduler_->take_decisions();
    std::map<std::uint32_t, Decisions> by_worker;
    for (const Task& task : all.tasks) by_worker[worker_of(task.device)].tasks.push_back(task);
    for (const Recall& recall : all.recalls) {
      by_worker[worker_of(recall.device)].recalls.push_back(recall);
    }
    for (auto& [worker, decisions] : by_worker) {
      send(worker, workers_[worker].down, std::move(decisions), master_free_at_,
           &Run::on_decisions);
    }
  }

  void on_report(std::uint32_t worker, double now) {
    const Report report = receive(workers_[worker].up);
    master_free_at_ = std::max(master_free_at_, now);
    for (const Completion& completion : report.completions) {
      ++result_.completions;
      master_free_at_ += cluster_.settings.master_seconds;
      const auto committed = scheduler_->on_completion(completion, master_free_at_);
      if (committed && job_.on_commit) job_.on_commit(*committed);
    }
    if (report.loss) {
      const auto& [device, loss] = *report.loss;
      result_.failed_task = loss.bad_task;
      if (loss.bad_task) return;
      result_.devices[index_of(device)].sat_out = loss.reason;
      if (loss.retires) cluster_.retired[index_of(device)] = "retired: " + loss.reason;
      scheduler_->remove_device(device, master_free_at_);
    }
    send_decisions();
  }

  void on_decisions(std::uint32_t worker, double now) {
    const Decisions decisions = receive(workers_[worker].down);
    for (const Task& task : decisions.tasks) {
      VirtualDevice& device = cluster_.devices[index_of(task.device)];
      const bool was_idle = device.idle();
      device.add(task, now);
      if (was_idle && !device.idle()) ++workers_[worker].busy_devices;
    }
    for (const Recall& recall : decisions.recalls) {
      cluster_.devices[index_of(recall.device)].recall(recall.task);
      advance(recall.device, now);
    }
    for (const Task& task : decisions.tasks) advance(task.device, now);
  }

  void on_wake(std::uint32_t device, double now) { advance(DeviceId{device}, now); }

  void advance(DeviceId id, double now) {
    VirtualDevice& device = cluster_.devices[index_of(id)];
    if (device.idle()) return;
    const std::uint32_t index = worker_of(id);
    Worker& worker = workers_[index];
    done_.clear();
    std::optional<VirtualDevice::Loss> loss = device.advance(now, done_);
    if (device.idle()) --worker.busy_devices;
    for (VirtualDevice::Done& done : done_) worker.held.push_back(std::move(done.completion));

    if (loss) {
      send_report(index, {std::exchange(worker.held, {}), {{id, std::move(*loss)}}}, now);
    } else if (worker.busy_devices == 0 ||
               std::ranges::any_of(done_, &VirtualDevice::Done::urgent)) {
      send_held(index, now);
    } else if (!worker.held.empty() && !std::exchange(worker.ticks, true)) {
      schedule(std::floor(now) + 1, &Run::on_tick, index);
    }
    const double next = device.next_event();
    if (std::isfinite(next) && std::exchange(wakes_at_[index_of(id)], next) != next) {
      schedule(next, &Run::on_wake, static_cast<std::uint32_t>(id));
    }
  }

  void on_tick(std::uint32_t worker, double now) {
    workers_[worker].ticks = false;
    send_held(worker, now);
  }

  void send_held(std::uint32_t worker, double now) {
    std::vector<Completion>& held = workers_[worker].held;
    if (!held.empty()) send_report(worker, {std::exchange(held, {})}, now);
  }

  void send_report(std::uint32_t worker, Report report, double now) {
    send(worker, workers_[worker].up, std::move(report), now, &Run::on_report);
  }

  std::uint32_t worker_of(DeviceId device) const { return cluster_.workers[index_of(device)]; }

  Cluster& cluster_;
  const SimulatedJob& job_;
  Cluster::JobMemory& memory_;
  double start_;
  double master_free_at_;
  std::optional<CachedPass> cached_;
  std::optional<StageScheduler> scheduler_;
  std::vector<Worker> workers_;
  /// By DeviceId: the time of the last wake-up that was scheduled.
  std::vector<double> wakes_at_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::uint64_t events_made_ = 0;
  std::vector<VirtualDevice::Done> done_;
  SimulatedResult result_;
};

Simulator::Simulator(const std::vector<SimulatedDevice>& devices,
                     const SimulationSettings& settings)
    : cluster_(std::make_unique<Cluster>(Cluster{settings, Random(settings.seed)})) {
  std::map<SiteId, std::uint32_t> workers{{SiteId{}, 0}};
  for (const SimulatedDevice& device : devices) {
    cluster_->devices.emplace_back(device);
    const auto next = static_cast<std::uint32_t>(workers.size());
    cluster_->workers.push_back(workers.try_emplace(device.rank, next).first->second);
  }
  cluster_->worker_count = static_cast<std::uint32_t>(workers.size());
  cluster_->retired.resize(devices.size());
}

Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

SimulatedResult Simulator::run(const SimulatedJob& job, std::unique_ptr<Policy> policy) {
  return Run(*cluster_, job).run(std::move(policy));
}

void Simulator::retime(DeviceId device, EmulatedSpeeds speeds, std::vector<EmulatedEvent> events) {
  cluster_->devices.at(index_of(device)).retime(speeds, std::move(events));
}

double Simulator::now() const { return cluster_->now; }

}  // namespace yoke::detail
