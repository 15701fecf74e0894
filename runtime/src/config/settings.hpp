#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/model/emulated_timing.hpp>
#include <yoke/scheduler/share/claim.hpp>

#include "config/balance_settings.hpp"
#include "config/gpu_operators.hpp"
#include "config/log_settings.hpp"
#include "config/prepare_place.hpp"
#include "config/selector.hpp"

namespace yoke::detail {

inline constexpr std::uint64_t unlimited_bytes = std::numeric_limits<std::uint64_t>::max();

/// A size in bytes or a share of the device's memory.
struct MemoryLimit {
  std::uint64_t bytes = unlimited_bytes;
  double share = 1;

  std::uint64_t of(std::uint64_t device_bytes) const {
    if (device_bytes == unlimited_bytes) return bytes;
    return std::min(bytes, clamp_items(share * static_cast<double>(device_bytes), 0, device_bytes));
  }
};

struct EmulatedSpec {
  std::string name;
  /// Taken modulo the number of ranks.
  std::uint64_t rank = 0;
  EmulatedSpeeds speeds;
  std::uint64_t memory_bytes = unlimited_bytes;
  std::vector<EmulatedEvent> events;

  void fields(auto& archive) { archive(name, rank, speeds, memory_bytes, events); }
};

/// A scenario's job, for `yoke bench`. Emulated devices apply `shape` to any job.
struct Workload {
  std::optional<std::uint64_t> items;
  std::uint64_t item_bytes = 0;
  std::uint64_t iterations = 1;
  bool cache = false;
  WorkShape shape = WorkShape::uniform;
};

struct NcclSettings {
  bool enabled = true;
  /// Empty for the one that the program links, or else libnccl.so.2.
  std::string library;
  std::uint64_t least_bytes = std::uint64_t{4} << 20;
  /// nccl.start_bytes, where that is set.
  std::optional<std::uint64_t> chosen_start_bytes;
  /// About what the host path moves in the second or so that starting and ending NCCL cost a run.
  std::uint64_t default_start_bytes = std::uint64_t{4} << 30;
  double timeout_seconds = 60;

  /// NCCL starts beside the jobs once it would have carried this much. With 0, the first transfer
  /// waits for it.
  std::uint64_t start_bytes() const { return chosen_start_bytes.value_or(default_start_bytes); }

  void fields(auto& archive) {
    archive(enabled, library, least_bytes, chosen_start_bytes, default_start_bytes,
            timeout_seconds);
  }
};

/// debug.job and debug.items.
struct DebugRun {
  /// Among the driver's jobs that have a map, from 1; or 0 in an ordinary run.
  std::uint64_t job = 0;
  ItemRange items{0, std::numeric_limits<std::uint64_t>::max()};
};

struct SampleSettings {
  /// 0 in an ordinary run.
  double fraction = 0;
  /// Empty for the first that has a map.
  std::string job;
  std::string file = "speeds.csv";
};

/// What a [job.NAME] table may override.
struct JobSettings {
  BalanceSettings balance;
  bool saves_profiles = true;
  double task_timeout_seconds = 600;
  std::uint64_t max_failed_items = 0;
  /// Unset for "auto".
  std::optional<std::uint64_t> tile_rows;
  PreparePlace prepare_place = PreparePlace::automatic;
};

/// One key of a [job.NAME] table.
struct JobOverride {
  std::string key;
  std::function<void(JobSettings&)> apply;
};

struct Settings;

/// One key of a [host."PATTERN"] table.
struct HostOverride {
  std::string pattern;
  std::string key;
  std::function<void(Settings&)> apply;
};

/// The config, checked. docs/reference/config.md leads to a description of each key.
struct Settings : JobSettings {
  std::optional<std::uint32_t> cpu_threads;
  std::optional<std::uint32_t> prepare_threads;
  std::optional<MemoryLimit> memory;
  std::optional<std::uint32_t> streams;
  std::optional<std::uint32_t> readers;
  GpuOperators gpu_operators = GpuOperators::automatic;
  DeviceFilter filter;
  bool bind = true;
  /// devices.min_gpus: outside a host table, and inside one.
  std::uint32_t min_gpus = 0;
  std::uint32_t min_host_gpus = 0;
  /// Of the rank's share of its node's memory.
  MemoryLimit cache_host_memory{.share = 0.5};
  MemoryLimit shuffle_memory{.share = 0.4};
  /// Empty for the default, which each rank finds for itself.
  std::string spill_dir;
  NcclSettings nccl;
  double rank_timeout_seconds = 10;
  /// Empty for none.
  std::string checkpoint_dir;
  double checkpoint_every_seconds = 60;
  bool checkpoint_accepts_other_build = false;
  bool checkpoint_accepts_lost_output = false;
  DebugRun debug;
  SampleSettings sample;
  SharePolicy share_policy = SharePolicy::shortest;
  LogSettings log;
  /// Empty for the user's cache.
  std::string profiles_dir;
  Workload workload;
  /// One for each device: `count` is already spelled out.
  std::vector<EmulatedSpec> emulated;
  /// In the order that they apply. They stay on rank 0, which sends each rank for_host().
  std::vector<HostOverride> host_overrides;
  /// By job name, each in the order that they apply. They stay on rank 0.
  std::map<std::string, std::vector<JobOverride>> job_overrides;

  Settings for_host(const std::string& host) const;
  JobSettings for_job(const std::string& job) const;
  /// shuffle.spill_dir, or else $TMPDIR, or else /var/tmp: /tmp often lies in memory.
  std::string spill_folder() const;
  BalanceSettings balance_for(const std::string& job) const { return for_job(job).balance; }

  /// "auto" is one stream for each of upload, compute and download.
  std::uint32_t stream_count() const { return streams.value_or(3); }

  void fields(auto& archive) {
    archive(cpu_threads, prepare_threads, memory, streams, readers, gpu_operators, filter, bind,
            min_gpus, min_host_gpus, cache_host_memory, shuffle_memory, spill_dir, nccl,
            task_timeout_seconds, rank_timeout_seconds, checkpoint_dir, log, workload, emulated);
  }
};

/// Applies TOML files and then `key=value` assignments to `defaults`; a later one wins.
/// Throws InputError, naming the file and line.
Settings load_settings(const std::vector<std::string>& files,
                       const std::vector<std::string>& assignments, Settings defaults = {});

}  // namespace yoke::detail
