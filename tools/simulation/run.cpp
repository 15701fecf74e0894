#include "simulation/run.hpp"

#include <array>
#include <map>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>
#include <yoke/scheduler/simulator/simulator.hpp>

#include "simulation/cost.hpp"
#include "tooling/basics.hpp"

namespace yoke::tools {
namespace {

using namespace detail;

/// For what the estimate of cost fails to foresee.
constexpr double most_wall_seconds = 600;

/// The sum of i * i below `count`, modulo 2^64: (count - 1) count (2 count - 1) / 6.
std::uint64_t squares_below(std::uint64_t count) {
  if (count == 0) return 0;
  std::array factors{count - 1, count, 2 * count - 1};
  factors[count % 2 == 0 ? 1 : 0] /= 2;
  factors[count % 3 == 0 ? 1 : count % 3 == 1 ? 0 : 2] /= 3;
  return factors[0] * factors[1] * factors[2];
}

/// The devices that take part in a job. A Simulator gives each job to all of its devices, so each
/// such set has its own.
struct Team {
  Simulator simulator;
  Roster roster;
};

class ExperimentRun {
 public:
  ExperimentRun(const Experiment& experiment, const SimulationSettings& settings)
      : experiment_(experiment), settings_(settings) {}

  Outcome run(const JobBalances& balances) && {
    RunReport& report = outcome_.report;
    report.roster = experiment_.roster;
    report.policy = balances.policy;
    report.simulated = true;
    report.notices = experiment_.notices;
    const double gap_seconds = experiment_.replayed.value_or(ReplayedRun{}).carried_seconds /
                               static_cast<double>(experiment_.jobs.size());
    for (std::size_t i = 0; i < experiment_.jobs.size() && report.error.empty(); ++i) {
      const ModelJob& job = experiment_.jobs[i];
      for (std::uint64_t pass = 0; pass < job.passes && report.error.empty(); ++pass) {
        JobReport& done = report.jobs.emplace_back(run_pass(job, balances.jobs[i]));
        done.from_seconds = report.seconds;
        report.seconds += done.seconds + gap_seconds;
        report.error = done.error;
      }
    }
    return std::move(outcome_);
  }

 private:
  JobReport run_pass(const ModelJob& job, const BalanceSettings& balance) {
    JobReport report;
    report.name = job.name;
    report.policy = balance.policy;
    report.items = job.items;
    report.cached = job.cached;
    report.devices.resize(experiment_.devices.size());
    std::vector<std::uint32_t> members;
    for (std::uint32_t i = 0; i < experiment_.devices.size(); ++i) {
      const std::optional<std::size_t> measured = experiment_.devices[i].measured;
      if (!measured || job.paces[*measured]) {
        members.push_back(i);
      } else {
        report.devices[i].sat_out = "the report shows no speed for it";
      }
    }

    SimulatedResult result;
    if (!members.empty()) {
      Team& team = team_of(members);
      if (experiment_.replayed) retime(team.simulator, members, job);
      team.simulator.submit(simulated(job, balance, team.roster));
      result = std::move(team.simulator.run().front());
    }
    report.seconds = result.seconds;
    report.traffic.messages = result.messages;
    for (std::size_t i = 0; i < members.size(); ++i) {
      record(std::move(result.devices[i]), members[i], report.devices[members[i]]);
    }
    if (result.ending && result.ending->reason == JobEnded::Reason::items_crash_devices) {
      report.error = fmt::format("job {} failed: two devices hung on items {} to {}", job.name,
                                 result.ending->items.begin, result.ending->items.end - 1);
    } else if (!result.complete()) {
      report.error = fmt::format(
          "job {} failed: no device is left that can run it: {} ({})", job.name,
          report.devices.back().sat_out,
          experiment_.roster.place_of(static_cast<DeviceId>(report.devices.size() - 1)));
    }
    return report;
  }

  Team& team_of(const std::vector<std::uint32_t>& members) {
    if (const auto found = teams_.find(members); found != teams_.end()) return found->second;
    std::vector<SimulatedDevice> devices;
    Roster roster{experiment_.roster.hosts, {}};
    for (const std::uint32_t member : members) {
      const ModelDevice& device = experiment_.devices[member];
      devices.push_back({static_cast<SiteId>(device.rank), device.pace.speeds, device.pace.events,
                         device.memory_bytes, device.streams});
      roster.devices.push_back(experiment_.roster.devices[member]);
    }
    return teams_.emplace(members, Team{{devices, settings_}, std::move(roster)}).first->second;
  }

  void retime(Simulator& simulator, const std::vector<std::uint32_t>& members,
              const ModelJob& job) const {
    for (std::uint32_t i = 0; i < members.size(); ++i) {
      Pace pace = *pace_in(job, experiment_.devices[members[i]], outcome_.report.seconds);
      for (EmulatedEvent& event : pace.events) event.at_seconds += simulator.now();
      simulator.retime(DeviceId{i}, pace.speeds, pace.events);
    }
  }

  SimulatedJob simulated(const ModelJob& job, const BalanceSettings& balance,
                         const Roster& roster) {
    // Jobs of one name share their cached input, and inputs of different sizes are not one.
    return {.name = job.cached ? fmt::format("{} on {} cached", job.name, job.items) : job.name,
            .items = job.items,
            .item_bytes = job.item_bytes,
            .shape = experiment_.shape,
            .cached = job.cached,
            .later_passes = balance.later_passes(),
            .timeout_seconds = job.timeout_seconds,
            .backups = balance.backups,
            .make_policy = [&] { return make_policy(balance, roster); },
            .on_commit = [this](std::size_t, const auto& commit) { on_commit(commit.segment); }};
  }

  void on_commit(const Ledger::Segment& segment) {
    for (const ItemRange range : segment.ranges) {
      outcome_.checksum += squares_below(range.end) - squares_below(range.begin);
    }
    if (static_cast<double>(++outcome_.tasks) > most_tasks) {
      throw InputError(fmt::format(
          "too much to simulate: it has passed the limit of {:.3g} tasks; use larger tasks",
          most_tasks));
    }
  }

  void record(SimulatedWork work, std::uint32_t device, DeviceReport& report) {
    report.task_seconds = work.totals.busy_seconds;
    report.feeding = {
        .task_seconds = report.task_seconds,
        .phases = {.upload_seconds = work.upload_seconds, .compute_seconds = work.compute_seconds}};
    report.map = std::move(work.totals);
    report.copied.up = work.uploaded_bytes;
    report.cache = {.hits = work.cache_hits, .misses = work.cache_misses};
    if (const auto streams = experiment_.devices[device].streams) report.streams = {{0, *streams}};
    report.sat_out = std::move(work.sat_out);
    if (!report.sat_out.empty() && !std::exchange(has_left_[device], true)) {
      outcome_.report.notices.push_back(fmt::format(
          "{} left the job: {}", experiment_.roster.place_of(DeviceId{device}), report.sat_out));
    }
  }

  const Experiment& experiment_;
  SimulationSettings settings_;
  std::map<std::vector<std::uint32_t>, Team> teams_;
  std::map<std::uint32_t, bool> has_left_;
  Outcome outcome_;
};

}  // namespace

Outcome run_experiment(const Experiment& experiment, const JobBalances& balances,
                       std::uint64_t seed, double noise) {
  if (const std::string excess = estimate_cost(experiment, balances).excess(); !excess.empty()) {
    throw InputError("too much to simulate: " + excess);
  }
  const Watchdog watchdog(
      most_wall_seconds,
      fmt::format("giving up on a simulation that has taken {} s", most_wall_seconds));
  return ExperimentRun(experiment, {.seed = seed, .noise = noise}).run(balances);
}

}  // namespace yoke::tools
