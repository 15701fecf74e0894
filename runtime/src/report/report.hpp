#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <yoke/scheduler/model/sample.hpp>
#include <yoke/scheduler/stage/stage_scheduler.hpp>

#include "net/messenger.hpp"
#include "node/roster.hpp"
#include "report/summary.hpp"
#include "report/wording.hpp"

namespace yoke::detail {

struct DeviceReport {
  DeviceTotals map;
  std::uint64_t reduced_partitions = 0;
  /// The time of its tasks in all stages, its waits for the host included.
  double task_seconds = 0;
  Feeding feeding;
  std::uint64_t peak_memory_bytes = 0;
  CopiedBytes copied;
  CacheCounts cache;
  OperatorCounts operators;
  /// Of its output, what stayed in its memory.
  std::uint64_t kept_bytes = 0;
  /// Of the map stage.
  std::vector<StreamCount> streams;
  /// Why the device left the job or never joined it; otherwise empty.
  std::string sat_out;
};

/// One job or, late in a long run, the sum of several of one name.
struct JobReport {
  std::string name;
  std::uint64_t count = 1;
  std::string policy;
  /// These two are set when it starts, in a real run.
  std::optional<JobNumber> number;
  double from_seconds = 0;
  double seconds = 0;
  /// When its last job ended.
  double to_seconds = 0;
  /// Before it started.
  double queued_seconds = 0;
  /// It did not have all the devices to itself.
  bool is_shared = false;
  std::optional<SampleEstimate> sample;
  std::uint64_t items = 0;
  Unit unit = Unit::items;
  /// That a checkpoint had done.
  std::uint64_t resumed_items = 0;
  /// It made a lost result again.
  bool is_rebuild = false;
  /// By DeviceId.
  std::vector<DeviceReport> devices;
  bool cached = false;
  bool is_blocking = false;
  bool has_cost_hint = false;
  Traffic traffic;
  std::uint64_t nccl_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  /// Of a shuffle: what ranks fetched while its first stage ran, and the items of its second.
  std::uint64_t early_bytes = 0;
  PreparedCounts prepared;
  std::uint64_t partitions = 0;
  std::vector<std::uint64_t> counters;
  std::uint64_t failed_items = 0;
  /// Why data that was meant for NCCL took the host path.
  std::vector<std::string> nccl_fallbacks;
  /// Why work that was meant for a GPU did.
  std::vector<std::string> gpu_fallbacks;
  std::string error;
};

struct RunEvent {
  enum class Kind : std::uint8_t { notice, fault, checkpoint };

  Kind kind = Kind::notice;
  std::string text;
  std::optional<DeviceId> device{};
  std::optional<Rank> rank{};
  TimePoint time = Clock::now();
};

constexpr std::string_view name_of(RunEvent::Kind kind) {
  using enum RunEvent::Kind;
  return kind == notice ? "notice" : kind == fault ? "fault" : "checkpoint";
}

struct RunReport {
  Roster roster;
  std::string policy;
  /// Whether all times are virtual.
  bool simulated = false;
  double seconds = 0;
  std::vector<JobReport> jobs;
  std::vector<std::string> notices;
  std::uint64_t checkpoints = 0;
  std::string error;

  // Only in a real run.
  TimePoint entered;
  std::optional<TimePoint> first_job_start;
  std::vector<RunEvent> events;
  /// By kind, with those that were not kept.
  std::array<std::uint64_t, 3> event_counts{};
  /// The workers that died or were given up on. The roster has their hosts.
  std::vector<Rank> lost_ranks;
  /// By DeviceId.
  std::vector<Timeline> timelines;
  std::optional<Summary> summary;

  /// Since the first job started.
  double seconds_at(TimePoint time) const {
    return seconds_between(first_job_start.value_or(entered), time);
  }
  double start_up_seconds() const { return -seconds_at(entered); }

  std::uint64_t job_count() const;

  /// Keeps the first thousand events of each kind. Returns whether this was one of those.
  bool record(const RunEvent& event);
  /// Prints the event's text, and records it as a notice too.
  void notify(const RunEvent& event);
  bool has_notice(const std::string& notice) const {
    return std::ranges::count(notices, notice) > 0;
  }
  void notify(std::string notice) { notify({RunEvent::Kind::notice, std::move(notice)}); }
};

/// Throws InputError if write_report() would fail, so that no run is spent finding that out.
void check_report_path(const std::string& path);

/// With its quotes. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);

/// Writes JSON as docs/reference/report.md describes it. Throws Error.
void write_report(const RunReport& report, const std::string& path);

}  // namespace yoke::detail
