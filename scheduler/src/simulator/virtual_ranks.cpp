#include "virtual_ranks.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace yoke::detail {

VirtualRanks::VirtualRanks(const std::vector<SimulatedDevice>& devices,
                           const SimulationSettings& settings, EventQueue& events,
                           OnReport on_report)
    : settings_(settings), events_(events), on_report_(std::move(on_report)) {
  std::map<SiteId, std::uint32_t> numbers{{SiteId{}, 0}};
  for (const SimulatedDevice& device : devices) {
    seats_.push_back({{static_cast<DeviceId>(seats_.size()), device, settings, random_}});
    const auto next = static_cast<std::uint32_t>(numbers.size());
    worker_numbers_.push_back(numbers.try_emplace(device.rank, next).first->second);
  }
  workers_.resize(numbers.size());
}

double VirtualRanks::arrival(std::uint32_t worker, double& last_arrival, VirtualStage& stage,
                             double now) {
  if (worker != 0) {
    ++stage.result.messages;
    now += settings_.message_seconds;
  }
  if (settings_.message_jitter_seconds > 0)
    now += settings_.message_jitter_seconds * random_.share();
  return last_arrival = std::max(last_arrival, now);
}

void VirtualRanks::send(const StagePtr& stage, const Decisions& decisions, double now) {
  std::map<std::uint32_t, Decisions> by_worker;
  for (const Task& task : decisions.tasks)
    by_worker[worker_numbers_[index_of(task.device)]].tasks.push_back(task);
  for (const Recall& recall : decisions.recalls)
    by_worker[worker_numbers_[index_of(recall.device)]].recalls.push_back(recall);
  for (auto& [worker, own] : by_worker) {
    events_.add(arrival(worker, workers_[worker].last_arrival_down, *stage, now),
                [this, stage, sent = std::move(own)](double time) { receive(stage, sent, time); });
  }
}

void VirtualRanks::receive(const StagePtr& stage, const Decisions& decisions, double now) {
  if (stage->has_ended) return;
  for (const Task& task : decisions.tasks) {
    seats_[index_of(task.device)].waiting.push_back({stage, task});
    admit_waiting(task.device, now);
  }
  for (const Recall& recall : decisions.recalls) {
    Seat& seat = seats_[index_of(recall.device)];
    for (WaitingTask& waiting : seat.waiting)
      waiting.is_recalled |= waiting.stage == stage && waiting.task.id == recall.task;
    if (seat.device.stage() == stage) seat.device.recall(recall.task);
    advance(recall.device, now);
  }
  for (const Task& task : decisions.tasks) advance(task.device, now);
}

void VirtualRanks::end_stage(VirtualStage& stage, double now) {
  stage.has_ended = true;
  --open_stages_;
  for (std::uint32_t i = 0; i < seats_.size(); ++i) {
    if (seats_[i].device.stage().get() != &stage) continue;
    seats_[i].device.drop_tasks();
    advance(DeviceId{i}, now);
  }
}

void VirtualRanks::admit_waiting(DeviceId id, double now) {
  Seat& seat = seats_[index_of(id)];
  std::erase_if(seat.waiting, [&](const WaitingTask& waiting) {
    if (waiting.stage->has_ended || waiting.stage->failed_devices.contains(id)) return true;
    if (waiting.stage != seat.device.stage()) {
      if (!seat.device.idle()) return false;
      seat.device.begin(waiting.stage);
    }
    seat.device.add(waiting.task, now);
    if (waiting.is_recalled) seat.device.recall(waiting.task.id);
    return true;
  });
  if (std::exchange(seat.is_busy, !seat.device.idle()) == seat.is_busy) return;
  std::size_t& busy_devices = workers_[worker_numbers_[index_of(id)]].busy_devices;
  seat.is_busy ? ++busy_devices : --busy_devices;
}

void VirtualRanks::advance(DeviceId id, double now) {
  Seat& seat = seats_[index_of(id)];
  const std::uint32_t number = worker_numbers_[index_of(id)];
  Worker& worker = workers_[number];
  admit_waiting(id, now);
  if (!seat.is_busy || worker.is_silent) return;

  const StagePtr stage = seat.device.stage();
  if (stage != worker.held_stage) send_held(number, {}, now);
  worker.held_stage = stage;
  const auto held_before = std::ssize(worker.held);
  std::optional<VirtualDevice::Fault> fault = seat.device.advance(now, worker.held);
  if (fault) stage->failed_devices.insert(id);
  admit_waiting(id, now);
  const auto is_due = [&](const VirtualDevice::Done& done) {
    return is_reported_at_once(done.task, {done.was_recalled, open_stages_ > 1,
                                           worker.busy_devices == 0, done.completion.seconds});
  };
  std::optional<Vacancy> vacancy = seat.device.take_vacancy(now);
  if (fault || vacancy ||
      std::any_of(worker.held.begin() + held_before, worker.held.end(), is_due)) {
    send_held(number, {{}, std::move(fault), std::move(vacancy)}, now);
  } else if (!worker.held.empty() && !std::exchange(worker.ticks, true)) {
    events_.add(std::floor(now) + 1, [this, number](double time) {
      workers_[number].ticks = false;
      send_held(number, {}, time);
    });
  }
  if (seat.device.stage() != stage) return advance(id, now);
  const double next = seat.device.next_event();
  if (std::isfinite(next) && std::exchange(seat.wakes_at, next) != next)
    events_.add(next, [this, id](double time) { advance(id, time); });
}

void VirtualRanks::send_held(std::uint32_t number, Report report, double now) {
  Worker& worker = workers_[number];
  report.completions = std::exchange(worker.held, {});
  if ((report.completions.empty() && !report.fault && !report.vacancy) ||
      worker.held_stage->has_ended)
    return;
  events_.add(arrival(number, worker.last_arrival_up, *worker.held_stage, now),
              [this, number, stage = worker.held_stage, sent = std::move(report)](double time) {
                if (!stage->has_ended && !workers_[number].is_silent)
                  on_report_(*stage, sent, time);
              });
}

}  // namespace yoke::detail
