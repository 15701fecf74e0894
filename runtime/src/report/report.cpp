#include "report/report.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <nlohmann/json.hpp>

#include "io/output_file.hpp"
#include "io/own_output.hpp"

namespace yoke::detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr int report_format = 1;
constexpr std::uint64_t most_events_of_a_kind = 1000;

void add_balance(const DeviceTotals& map, Json& device) {
  device["backed_up_items"] = map.backed_up_items;
  device["returned_items"] = map.returned_items;
  device["shipped_items"] = map.shipped_items;
  device["items_per_second"] = map.profile.items_per_second;
  device["fixed_seconds"] = map.profile.fixed_seconds;
  device["speeds"] = Json::array();
  for (const SpeedHistory::Span& span : map.speeds.spans()) {
    device["speeds"].push_back(
        {{"from_seconds", span.from_seconds}, {"items_per_second", span.items_per_second()}});
  }
}

void add_feeding(const Feeding& feeding, Json& device) {
  device["host_wait_seconds"] = feeding.host_wait_seconds;
  device["read_seconds"] = feeding.phases.read_seconds;
  device["upload_seconds"] = feeding.phases.upload_seconds;
  device["kernel_seconds"] = feeding.phases.compute_seconds;
  device["download_seconds"] = feeding.phases.download_seconds;
  device["readers"] = feeding.readers;
  const std::optional<Bottleneck> bottleneck = feeding.bottleneck();
  device["bottleneck"] = bottleneck ? name_of(bottleneck->phase) : "unclear";
}

Json job_json(const JobReport& job, const Roster& roster) {
  Json devices = Json::array();
  CopiedBytes copied;
  for (std::size_t i = 0; i < job.devices.size(); ++i) {
    const ClusterDevice& device = roster.devices[i];
    const DeviceReport& did = job.devices[i];
    const double busy_seconds = std::max(did.task_seconds - did.feeding.host_wait_seconds, 0.0);
    Json& entry = devices.emplace_back(Json{{"name", device.info.name},
                                            {"host", roster.hosts[index_of(device.rank)]},
                                            {"rank", index_of(device.rank)},
                                            {"kind", name_of(device.info.kind)},
                                            {"model", device.info.model},
                                            {"items", did.map.committed_items},
                                            {"tasks", did.map.tasks},
                                            {"busy_seconds", busy_seconds},
                                            {"reduced_partitions", did.reduced_partitions},
                                            {"peak_memory_bytes", did.peak_memory_bytes}});
    add_balance(did.map, entry);
    copied += did.copied;
    if (device.info.kind != DeviceKind::cpu) {
      add_feeding(did.feeding, entry);
      entry["uploaded_bytes"] = did.copied.up;
      entry["downloaded_bytes"] = did.copied.down;
      entry["streams"] = Json::array();
      for (const StreamCount& count : did.streams) {
        entry["streams"].push_back(
            {{"from_seconds", count.from_seconds}, {"count", count.streams}});
      }
    }
    if (device.info.kind == DeviceKind::cuda) {
      entry["kept_bytes"] = did.kept_bytes;
      entry["operator_batches"] = {{"gpu", did.operators.on_gpu}, {"host", did.operators.on_host}};
    }
    if (job.cached) {
      entry["cache"] = {{"hits", did.cache.hits},
                        {"host_hits", did.cache.host_hits},
                        {"misses", did.cache.misses}};
    }
    if (device.info.kind == DeviceKind::cpu) entry["threads"] = device.info.threads;
    if (!did.sat_out.empty()) entry["sat_out"] = did.sat_out;
  }
  Json json{{"name", job.name},       {"policy", job.policy}, {"from_seconds", job.from_seconds},
            {"seconds", job.seconds}, {"items", job.items},   {"devices", devices}};
  if (job.count > 1) {
    json["count"] = job.count;
    json["to_seconds"] = job.to_seconds;
  }
  json["unit"] = name_of(job.unit);
  json["messages"] = job.traffic.messages;
  json["bytes_moved"] = {{"upload", copied.up},
                         {"download", copied.down},
                         {"nccl", job.nccl_bytes},
                         {"mpi_in_node", job.traffic.bytes_in_node},
                         {"mpi_between_nodes", job.traffic.bytes_between_nodes},
                         {"during_map", job.early_bytes},
                         {"spill", job.spilled_bytes}};
  json["queued_seconds"] = job.queued_seconds;
  if (job.is_shared) json["shared"] = true;
  if (job.sample) {
    json["sample"] = {{"items", job.sample->sampled_items},
                      {"predicted_seconds", job.sample->seconds},
                      {"fixed_seconds", job.sample->fixed_seconds}};
  }
  if (job.resumed_items > 0) json["resumed_items"] = job.resumed_items;
  if (job.is_rebuild) json["rebuild"] = true;
  if (job.prepared.at_source + job.prepared.at_target > 0)
    json["prepared"] = {{"source", job.prepared.at_source}, {"target", job.prepared.at_target}};
  if (job.partitions > 0) json["partitions"] = job.partitions;
  if (!job.counters.empty()) json["counters"] = job.counters;
  if (job.failed_items > 0) json["failed_items"] = job.failed_items;
  if (!job.nccl_fallbacks.empty()) json["nccl_fallbacks"] = job.nccl_fallbacks;
  if (!job.gpu_fallbacks.empty()) json["gpu_fallbacks"] = job.gpu_fallbacks;
  if (!job.error.empty()) json["error"] = job.error;
  return json;
}

Json summary_json(const Summary& summary) {
  Json losses;
  for (std::size_t use = 1; use < use_names.size(); ++use)
    losses[use_names[use]] = summary.budget.share(static_cast<Use>(use));
  Json slowdowns = Json::array();
  for (const Slowdown& slow : summary.slowdowns) {
    slowdowns.push_back({{"device", index_of(slow.device)},
                         {"job", slow.job},
                         {"from_seconds", slow.from_seconds},
                         {"speed_factor", slow.speed_factor}});
  }
  Json bottlenecks = Json::array();
  for (const auto& [device, job, bottleneck] : summary.bottlenecks) {
    bottlenecks.push_back({{"device", index_of(device)},
                           {"job", job},
                           {"phase", name_of(bottleneck.phase)},
                           {"share", bottleneck.share}});
  }
  return {{"efficiency", summary.budget.share(Use::work)},
          {"losses", losses},
          {"slowdowns", slowdowns},
          {"bottlenecks", bottlenecks},
          {"advice", summary.advice},
          {"lines", summary.lines}};
}

Json events_json(const RunReport& report) {
  Json events = Json::array();
  for (const RunEvent& event : report.events) {
    Json& entry = events.emplace_back(Json{{"seconds", report.seconds_at(event.time)},
                                           {"kind", name_of(event.kind)},
                                           {"text", event.text}});
    if (event.device) entry["device"] = index_of(*event.device);
    if (event.rank) entry["rank"] = index_of(*event.rank);
  }
  return events;
}

Json timeline_json(const RunReport& report) {
  // A job that was dropped has no entry, and its spans go with the last one that has.
  std::map<JobNumber, std::size_t, std::greater<>> entry_of{{JobNumber{}, 0}};
  for (std::size_t i = 0; i < report.jobs.size(); ++i) {
    if (report.jobs[i].number) entry_of[*report.jobs[i].number] = i;
  }
  const auto rounded = [](double seconds) { return std::round(seconds * 1e6) / 1e6; };
  Json timeline = Json::array();
  for (std::size_t i = 0; i < report.timelines.size(); ++i) {
    Json spans = Json::array();
    for (const WorkSpan& span : report.timelines[i].spans()) {
      spans.push_back({{"from_seconds", rounded(span.from_seconds)},
                       {"to_seconds", rounded(span.to_seconds)},
                       {"job", entry_of.lower_bound(span.job)->second},
                       {"stage", span.is_reduce ? "reduce" : "map"},
                       {"tasks", span.tasks},
                       {"items", span.items},
                       {"busy_seconds", rounded(span.busy_seconds)},
                       {"copy_seconds", rounded(span.copy_seconds)},
                       {"redone_seconds", rounded(span.redone_seconds)},
                       {"host_wait_seconds", rounded(span.host_wait_seconds)}});
    }
    const ClusterDevice& device = report.roster.devices[i];
    const std::optional<Summary>& summary = report.summary;
    timeline.push_back(
        {{"name", device.info.name},
         {"host", report.roster.hosts[index_of(device.rank)]},
         {"rank", index_of(device.rank)},
         {"kind", name_of(device.info.kind)},
         {"share", summary ? summary->work_seconds[i] / summary->budget[Use::work] : 0},
         {"spans", std::move(spans)}});
  }
  return timeline;
}

/// Names and messages may hold users' bytes that are not UTF-8.
std::string text_of(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::uint64_t RunReport::job_count() const {
  std::uint64_t count = 0;
  for (const JobReport& job : jobs) count += job.count;
  return count;
}

bool RunReport::record(const RunEvent& event) {
  if (++event_counts.at(static_cast<std::size_t>(event.kind)) > most_events_of_a_kind) return false;
  events.push_back(event);
  return true;
}

void RunReport::notify(const RunEvent& event) {
  print_notice(event.text);
  if (record(event)) notices.push_back(event.text);
}

std::string json_string(std::string_view text) { return text_of(text); }

void check_report_path(const std::string& path) {
  check_replaceable(path, "the report");
  note_report(path);
}

void write_report(const RunReport& report, const std::string& path) {
  Json json{{"format", report_format},
            {"seconds", report.seconds},
            {"policy", report.policy},
            {"jobs", Json::array()}};
  for (const JobReport& job : report.jobs) json["jobs"].push_back(job_json(job, report.roster));
  if (report.simulated) json["simulated"] = true;
  if (report.checkpoints > 0) json["checkpoints"] = report.checkpoints;
  if (!report.notices.empty()) json["notices"] = report.notices;
  for (const Rank rank : report.lost_ranks) {
    json["lost_ranks"].push_back(
        {{"rank", index_of(rank)}, {"host", report.roster.hosts[index_of(rank)]}});
  }
  if (!report.error.empty()) json["error"] = report.error;
  if (report.summary) json["summary"] = summary_json(*report.summary);
  if (!report.events.empty()) json["events"] = events_json(report);
  const std::uint64_t all_events =
      std::reduce(report.event_counts.begin(), report.event_counts.end());
  if (all_events > report.events.size()) json["omitted_events"] = all_events - report.events.size();
  if (report.first_job_start && !report.jobs.empty()) {
    json["start_up_seconds"] = report.start_up_seconds();
    json["timeline"] = timeline_json(report);
  }

  replace_file(path, text_of(json) + '\n', "the report");
}

}  // namespace yoke::detail
