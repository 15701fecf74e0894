#include "virtual_job.hpp"

#include <algorithm>
#include <utility>

namespace yoke::detail {
namespace {

JobSpec job_spec_of(ClaimId id, const SimulatedJob& job, const VirtualCluster& cluster) {
  JobSpec spec{.devices = {}, .items = job.items, .stages = job.resumed};
  for (const SimulatedDevice& device : cluster.devices) spec.devices.push_back({device.rank, true});
  spec.stages.resize(1 + job.later_stages.size());
  if (job.claim) spec.claim = id;
  spec.max_failed_items = job.faults.max_failed_items;
  return spec;
}

/// A later stage has plain items, which are neither cached nor bad.
SimulatedJob later_stage_of(const SimulatedJob& job, std::size_t stage) {
  return {.name = job.name + " stage " + std::to_string(stage),
          .items = job.later_stages[stage - 1],
          .timeout_seconds = job.timeout_seconds,
          .claim = job.claim,
          .model_speeds = job.model_speeds};
}

}  // namespace

VirtualJob::VirtualJob(ClaimId id, SimulatedJob job, VirtualCluster& cluster)
    : spec(std::move(job)),
      controller(job_spec_of(id, spec, cluster), cluster.health, cluster.share),
      id_(id),
      cluster_(cluster) {
  result.devices.resize(cluster.devices.size());

  for (std::uint32_t i = 0; !spec.model_speeds.empty() && i < cluster.devices.size(); ++i) {
    if (spec.model_speeds[index_of(cluster.devices[i].model)] == 0)
      controller.leave_out(DeviceId{i});
  }
}

SpeedProfile& VirtualJob::profile_of(std::size_t device) {
  return memory_
      .profiles[spec.model_speeds.empty() ? device : index_of(cluster_.devices[device].model)];
}

void VirtualJob::set_shared(bool is_shared) {
  if (!spec.claim || std::exchange(is_shared_, is_shared) == is_shared) return;
  is_shared ? cluster_.share.add(id_, *spec.claim, cluster_.now) : cluster_.share.remove(id_);
}

void VirtualJob::carry_out_commands() {
  while (const std::optional<ControllerCommand> command = controller.take_command()) {
    if (spec.on_command) spec.on_command(*command);
    std::visit([this](const auto& held) { this->on(held); }, *command);
  }
}

void VirtualJob::on_report(const VirtualRanks::Report& report) {
  for (const VirtualDevice::Done& done : report.completions) {
    ++result.completions;
    cluster_.now += cluster_.settings.master_seconds;
    const SiteId site = cluster_.devices[index_of(done.task.device)].rank;
    OutputPlace place{.is_on_device = holds_output_};
    if (!holds_output_ && spec.output != SimulatedJob::Output::at_master) place.sites = {site};
    const auto committed =
        controller.on_completion(done.completion, std::move(place), done.failed, cluster_.now);
    if (committed && spec.on_commit) spec.on_commit(controller.stage(), *committed);
  }
  if (report.vacancy) controller.on_vacancy(*report.vacancy, cluster_.now);
  const std::shared_ptr<VirtualStage> stage = stage_;
  controller.after_completions(cluster_.now);
  carry_out_commands();
  if (!report.fault || stage->has_ended) return;
  last_fault_ = report.fault->cause;
  controller.on_fault(report.fault->fault, cluster_.now);
}

void VirtualJob::on(const PrepareStage& command) {
  stage_ = std::make_shared<VirtualStage>(
      VirtualStage{id_, command.stage == 0 ? spec : later_stage_of(spec, command.stage),
                   command.item_rules, result});
  const SimulatedJob& job = stage_->job;
  holds_output_ =
      job.output == SimulatedJob::Output::on_device && is_alone && controller.attempts() == 1;

  StageSpec stage{job.items,    {},           job.seal_seconds, job.ordered,
                  spec.backups, job.holdings, job.hints};
  if (command.stage == 0) stage.item_length = ItemLength::long_until_measured;
  stage.first_segment = SegmentId{cluster_.stages_opened++ << 32};
  CachedPassSpec pass{job.name, {}, cluster_.ranks.worker_numbers(), job.later_passes};

  for (std::uint32_t i = 0; i < cluster_.devices.size(); ++i) {
    const SimulatedDevice& device = cluster_.devices[i];
    const SpeedProfile profile = job.profiles.empty() ? profile_of(i) : job.profiles.at(i);
    stage.devices.push_back({.least_items = device.least_items * std::max(device.threads(), 1U),
                             .site = device.rank,
                             .profile = command.stage == 0 ? profile : SpeedProfile{},
                             .threads = device.threads()});
    pass.takes_part.push_back(!controller.has_left(DeviceId{i}));
  }
  if (job.cached && command.is_whole) cached_.emplace(memory_.cache, pass);
  controller.open_stage(
      {std::move(stage), spec.make_policy(), cached_ ? &*cached_ : nullptr, holds_output_},
      cluster_.now);
}

void VirtualJob::on(const StageOpened& command) {
  cluster_.ranks.begin_stage();
  on(command.first_tasks);
}

void VirtualJob::on(const StageClosed& command) {
  // The end of a stage is announced, but for a pass over cached data that left nothing running.
  if (!cached_ || !command.scheduler->idle()) result.messages += cluster_.ranks.worker_count() - 1;
  cluster_.ranks.end_stage(*stage_, cluster_.now);
  for (std::uint32_t i = 0; i < result.devices.size(); ++i) {
    const DeviceTotals totals = command.scheduler->totals(DeviceId{i});
    add_attempt(result.devices[i].totals, totals);
    if (command.stage == 0 && totals.profile.items_per_second > 0) profile_of(i) = totals.profile;
  }
  cached_.reset();
}

void VirtualJob::on(CollectFromDevices) { controller.on_collected(true); }

void VirtualJob::on(const DeviceLeft& command) {
  using enum DeviceLeft::Reason;
  std::string& retirement = cluster_.retirements[index_of(command.device)];
  const bool is_own_fault = command.reason != was_retired && command.reason != retired_during_stage;
  if (is_own_fault && cluster_.health.is_retired(command.device))
    retirement = "retired: " + last_fault_;
  result.devices[index_of(command.device)].sat_out = is_own_fault ? last_fault_ : retirement;
}

void VirtualJob::on(const JobEnded& command) {
  result.ending = command;
  result.seconds = cluster_.now - arrived_;
}

}  // namespace yoke::detail
