#include "simulation/cost.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <yoke/scheduler/model/batch_sizer.hpp>

#include "simulation/ideal.hpp"

namespace yoke::tools {
namespace {

using namespace detail;

constexpr double steps_per_task = 15;
constexpr double steps_per_report_entry = 50;

/// The items of a batch once the device's batch sizer has settled.
double settled_batch_items(const ModelDevice& device, const ModelJob& job, double items_per_second,
                           double overhead_seconds) {
  constexpr int settling_batches = 12;
  const StreamTuner tuner(device.streams);
  const std::uint64_t room_bytes = device.memory_bytes / (job.cached ? 4 : 1);
  BatchSizer sizer({.most_bytes = emulated_batch_bytes(room_bytes, tuner.streams()),
                    .target_seconds = tuner.batch_seconds()});
  for (int batch = 0; batch < settling_batches; ++batch) {
    const std::uint64_t items = sizer.next(job.items);
    sizer.observe(items, items * job.item_bytes,
                  overhead_seconds + static_cast<double>(items) / items_per_second);
  }
  return static_cast<double>(sizer.next(job.items));
}

void add_job(const Experiment& experiment, const ModelJob& job, const IdealJob& ideal,
             const BalanceSettings& balance, Cost& cost) {
  const double work = static_cast<double>(job.items) * static_cast<double>(job.passes);
  cost.report_entries += cost.devices * static_cast<double>(job.passes);
  if (job.items == 0) return;
  if (balance.policy == "queue" && balance.task_items) {
    cost.tasks += work / static_cast<double>(*balance.task_items);
  }

  for (const ModelDevice& device : experiment.devices) {
    const std::optional<Pace> pace = pace_in(job, device, ideal.start_seconds);
    if (!pace) continue;
    double seconds = ideal.seconds;
    if (balance.policy == "equal") {
      const double alone = least_seconds({&*pace, 1}, work / cost.devices, job, experiment.shape);
      if (std::isfinite(alone)) seconds = alone;
    }
    // A run that cannot finish lasts until its devices have stopped.
    if (std::isinf(seconds)) seconds = pace->events.empty() ? 1e30 : pace->events.back().at_seconds;
    const double items = std::min(
        {work_within(*pace, seconds), feed_rate(*pace, job, experiment.shape) * seconds, work});
    if (!(items > 0)) continue;
    cost.batches +=
        items / settled_batch_items(device, job, items / seconds, pace->speeds.overhead_seconds);
    if (balance.policy == "adaptive" && !job.cached) {
      cost.tasks += std::min(items, seconds / balance.adaptive.max_task_seconds);
    }
  }
}

}  // namespace

double Cost::steps() const {
  // Queues of events deepen, and the devices' state outgrows the processor's cache.
  const double slowdown = std::max(1.0, std::log2(devices) / 2);
  return slowdown * (batches + steps_per_task * tasks + steps_per_report_entry * report_entries);
}

std::string Cost::excess() const {
  const auto over = [](double count, double limit, const char* unit, const char* advice) {
    return fmt::format("about {:.3g} {}, and the limit is {:.3g}; {}", count, unit, limit, advice);
  };
  if (report_entries > most_report_entries) {
    return over(report_entries, most_report_entries, "jobs times devices",
                "use fewer iterations or devices");
  }
  if (tasks > most_tasks)
    return over(tasks, most_tasks, "tasks", "use larger tasks or fewer items");
  if (batches > most_batches) {
    return over(batches, most_batches, "batches", "use fewer or smaller items, or faster devices");
  }
  return "";
}

Cost estimate_cost(const Experiment& experiment, const JobBalances& balances) {
  const std::vector<IdealJob> ideal = ideal_jobs(experiment);
  Cost cost{.devices = static_cast<double>(experiment.devices.size())};
  for (std::size_t i = 0; i < ideal.size(); ++i) {
    add_job(experiment, experiment.jobs[i], ideal[i], balances.jobs[i], cost);
  }
  return cost;
}

}  // namespace yoke::tools
