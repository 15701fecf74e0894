#include "report/job_list.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "report/report.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t most_summed_names = 256;

/// An entry's size goes with the number of devices.
std::size_t most_single_jobs(std::size_t devices) {
  return std::clamp<std::size_t>(8192 / std::max<std::size_t>(devices, 1), 128, 2048);
}

bool can_be_summed(const JobReport& a, const JobReport& b) {
  return a.name == b.name && a.error.empty() == b.error.empty() && a.is_rebuild == b.is_rebuild &&
         a.is_shared == b.is_shared;
}

/// The profile that would have taken as long over the tasks of both.
SpeedProfile joint_profile(const DeviceTotals& a, const DeviceTotals& b) {
  if (a.committed_items == 0 || a.profile.items_per_second == 0) return b.profile;
  if (b.committed_items == 0 || b.profile.items_per_second == 0) return a.profile;
  double items = 0;
  double item_seconds = 0;
  double tasks = 0;
  double fixed_seconds = 0;
  for (const DeviceTotals* part : {&a, &b}) {
    items += static_cast<double>(part->committed_items);
    item_seconds += static_cast<double>(part->committed_items) / part->profile.items_per_second;
    tasks += static_cast<double>(part->tasks);
    fixed_seconds += static_cast<double>(part->tasks) * part->profile.fixed_seconds;
  }
  return {.items_per_second = items / item_seconds,
          .fixed_seconds = fixed_seconds / std::max(tasks, 1.0)};
}

/// The job of `more` began `later_seconds` after the first of `sum`.
void add_device(DeviceReport& sum, const DeviceReport& more, double later_seconds) {
  sum.map.profile = joint_profile(sum.map, more.map);
  sum.map.committed_items += more.map.committed_items;
  sum.map.tasks += more.map.tasks;
  sum.map.busy_seconds += more.map.busy_seconds;
  sum.map.backed_up_items += more.map.backed_up_items;
  sum.map.returned_items += more.map.returned_items;
  sum.map.shipped_items += more.map.shipped_items;
  for (SpeedHistory::Span span : more.map.speeds.spans()) {
    span.from_seconds += later_seconds;
    const std::vector<SpeedHistory::Span>& known = sum.map.speeds.spans();
    // Jobs that shared the devices may end in another order than they began.
    if (known.empty() || span.from_seconds > known.back().from_seconds) sum.map.speeds.add(span);
  }
  sum.reduced_partitions += more.reduced_partitions;
  sum.task_seconds += more.task_seconds;
  sum.feeding += more.feeding;
  sum.peak_memory_bytes = std::max(sum.peak_memory_bytes, more.peak_memory_bytes);
  sum.copied += more.copied;
  sum.cache += more.cache;
  sum.operators += more.operators;
  sum.kept_bytes += more.kept_bytes;
  if (sum.sat_out.empty()) sum.sat_out = more.sat_out;
}

void add_job(JobReport& sum, const JobReport& job) {
  for (std::size_t i = 0; i < std::min(sum.devices.size(), job.devices.size()); ++i)
    add_device(sum.devices[i], job.devices[i], job.from_seconds - sum.from_seconds);
  ++sum.count;
  sum.to_seconds = job.to_seconds;
  sum.seconds += job.seconds;
  sum.queued_seconds += job.queued_seconds;
  sum.items += job.items;
  sum.resumed_items += job.resumed_items;
  sum.cached |= job.cached;
  sum.traffic.messages += job.traffic.messages;
  sum.traffic.bytes_in_node += job.traffic.bytes_in_node;
  sum.traffic.bytes_between_nodes += job.traffic.bytes_between_nodes;
  sum.nccl_bytes += job.nccl_bytes;
  sum.spilled_bytes += job.spilled_bytes;
  sum.early_bytes += job.early_bytes;
  sum.prepared += job.prepared;
  sum.partitions += job.partitions;
  sum.failed_items += job.failed_items;
  sum.counters.resize(std::max(sum.counters.size(), job.counters.size()));
  for (std::size_t i = 0; i < job.counters.size(); ++i) sum.counters[i] += job.counters[i];
  if (sum.nccl_fallbacks.empty()) sum.nccl_fallbacks = job.nccl_fallbacks;
  if (sum.gpu_fallbacks.empty()) sum.gpu_fallbacks = job.gpu_fallbacks;
}

}  // namespace

void list_job(JobReport job, RunReport& report) {
  job.to_seconds = job.from_seconds + job.seconds;
  const std::size_t singles = most_single_jobs(report.roster.devices.size());
  // A sample is a run's last job, and its estimate is read from its entry.
  if (report.jobs.size() < singles || job.sample) return report.jobs.push_back(std::move(job));

  const std::span<JobReport> sums = std::span(report.jobs).subspan(singles);
  const auto is_sum_for_job = [&](const JobReport& sum) { return can_be_summed(sum, job); };
  auto sum = std::ranges::find_if(sums, is_sum_for_job);
  if (sum == sums.end() && sums.size() >= most_summed_names) {
    job.name = other_jobs_name;
    // The speeds of different jobs do not compare.
    for (DeviceReport& device : job.devices) device.map.speeds = {};
    sum = std::ranges::find_if(sums, is_sum_for_job);
  }
  if (sum == sums.end()) return report.jobs.push_back(std::move(job));

  add_job(*sum, job);
  if (!job.number) return;
  if (!sum->number) sum->number = job.number;
  for (Timeline& timeline : report.timelines)
    timeline.renumber(*job.number, sum->number.value(), job.from_seconds);
}

}  // namespace yoke::detail
