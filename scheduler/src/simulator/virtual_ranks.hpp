#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "event_queue.hpp"
#include "virtual_device.hpp"

namespace yoke::detail {

/// The workers and devices of a simulated cluster, and the links between them and the master.
class VirtualRanks {
 public:
  /// One message from a worker.
  struct Report {
    std::vector<VirtualDevice::Done> completions;
    std::optional<VirtualDevice::Fault> fault{};
    std::optional<Vacancy> vacancy{};
  };
  /// Called when a report reaches the master, unless its stage has ended by then.
  using OnReport = std::function<void(const VirtualStage&, const Report&, double now)>;

  /// `settings` and `events` must outlive this.
  VirtualRanks(const std::vector<SimulatedDevice>& devices, const SimulationSettings& settings,
               EventQueue& events, OnReport on_report);

  /// By DeviceId: its rank's place among the ranks that have devices, or the master.
  const std::vector<std::uint32_t>& worker_numbers() const { return worker_numbers_; }
  std::size_t worker_count() const { return workers_.size(); }
  VirtualDevice& device(DeviceId id) { return seats_[index_of(id)].device; }

  void begin_stage() { ++open_stages_; }
  void send(const std::shared_ptr<VirtualStage>& stage, const Decisions& decisions, double now);
  /// Every device drops its tasks of the stage at once.
  void end_stage(VirtualStage& stage, double now);
  /// Nothing more comes from the device's rank.
  void silence(DeviceId device) { workers_[worker_numbers_[index_of(device)]].is_silent = true; }

 private:
  using StagePtr = std::shared_ptr<VirtualStage>;

  struct Worker {
    /// Messages arrive in the order sent.
    double last_arrival_down = 0;
    double last_arrival_up = 0;
    /// Completions that no decision waits on, all of one stage.
    std::vector<VirtualDevice::Done> held;
    StagePtr held_stage;
    std::size_t busy_devices = 0;
    bool ticks = false;
    bool is_silent = false;
  };
  struct WaitingTask {
    StagePtr stage;
    Task task;
    bool is_recalled = false;
  };
  struct Seat {
    VirtualDevice device;
    /// Tasks wait here until the device has none of another stage.
    std::vector<WaitingTask> waiting{};
    bool is_busy = false;
    /// The time of the last wake-up that was scheduled.
    double wakes_at = -1;
  };

  double arrival(std::uint32_t worker, double& last_arrival, VirtualStage& stage, double now);
  void receive(const StagePtr& stage, const Decisions& decisions, double now);
  void admit_waiting(DeviceId id, double now);
  void advance(DeviceId id, double now);
  /// Adds the completions to `report`.
  void send_held(std::uint32_t number, Report report, double now);

  const SimulationSettings& settings_;
  EventQueue& events_;
  OnReport on_report_;
  Random random_{settings_.seed};
  std::vector<Seat> seats_;
  std::vector<std::uint32_t> worker_numbers_;
  std::vector<Worker> workers_;
  std::size_t open_stages_ = 0;
};

}  // namespace yoke::detail
