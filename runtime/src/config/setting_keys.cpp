// The keys of the cluster and of a host. Those of a job are in job_keys.cpp.

#include <utility>

#include "config/key_table.hpp"
#include "config/toml_text.hpp"

namespace yoke::detail {
namespace {

constexpr std::array<std::string_view, 5> shape_names{"uniform", "ramp", "spike", "falling",
                                                      "heavy-tail"};

MemoryLimit read_memory_limit(const ConfigValue& value) {
  return value.is_percentage() ? MemoryLimit{.share = value.share()}
                               : MemoryLimit{.bytes = value.bytes()};
}

ShownValue show_memory_limit(const std::optional<MemoryLimit>& limit) {
  if (!limit) return std::nullopt;
  return limit->bytes == unlimited_bytes ? toml_share(limit->share) : toml_bytes(limit->bytes);
}

std::vector<Selector> read_selectors(const ConfigValue& list) {
  std::vector<Selector> selectors;
  for (const ConfigValue& value : list.one_or_many()) {
    std::optional<Selector> selector = Selector::parse(value.is_text() ? value.text() : "");
    if (!selector) {
      value.reject(R"("host:PATTERN", "model:PATTERN" or "uuid:GPU-" and its first hex digits)");
    }
    selectors.push_back(std::move(*selector));
  }
  return selectors;
}

ShownValue show_selectors(const std::vector<Selector>& selectors) {
  std::vector<std::string> texts;
  texts.reserve(selectors.size());
  for (const Selector& selector : selectors) texts.push_back(toml_string(selector.text()));
  return toml_list(texts);
}

std::uint32_t read_gpu_count(const ConfigValue& value) {
  return static_cast<std::uint32_t>(value.count(0, 1'000'000));
}

ItemRange read_item_range(const ConfigValue& list) {
  const std::vector<ConfigValue> ends = list.one_or_many();
  if (ends.empty() || ends.size() > 2) list.reject("an item's number, or [FIRST, LAST]");
  const std::uint64_t first = ends.front().count(0, most_count);
  return {first, ends.back().count(first, most_count) + 1};
}

ShownValue show_item_range(ItemRange range) {
  if (range.end == DebugRun{}.items.end) return std::nullopt;
  return toml_list({std::to_string(range.begin), std::to_string(range.end - 1)});
}

std::optional<std::uint32_t> read_auto_or_count(const ConfigValue& value, std::uint32_t most) {
  if (value.is("auto")) return std::nullopt;
  if (!value.is_number()) value.reject("\"auto\" or a number");
  return static_cast<std::uint32_t>(value.count(1, most));
}

ShownValue show_auto_or_count(std::optional<std::uint32_t> count) {
  return count ? show_count(count) : toml_string("auto");
}

ShownValue show_path(const std::string& path) {
  return path.empty() ? ShownValue() : toml_string(path);
}

template <class Choice>
ShownValue show_choice(std::span<const std::string_view> names, Choice choice) {
  return toml_string(names[static_cast<std::size_t>(choice)]);
}

constexpr auto host_table = std::to_array<Key<Settings>>({
    {"cache.host_memory",
     "Host memory for cached blocks on each rank: a size, or a share of its part",
     [](auto& to, auto& value) { to.cache_host_memory = read_memory_limit(value); },
     [](auto& from) { return show_memory_limit(from.cache_host_memory); }},
    {"devices.bind", "Whether threads and pinned memory are bound to the cores near their device",
     [](auto& to, auto& value) { to.bind = value.flag(); },
     [](auto& from) { return show_flag(from.bind); }},
    {"devices.cpu_threads",
     "Threads of each rank's CPU device, 0 for none. If not set, its cores less one for each GPU",
     [](auto& to, auto& value) {
       to.cpu_threads = static_cast<std::uint32_t>(value.count(0, 4096));
     },
     [](auto& from) { return show_count(from.cpu_threads); }},
    {"devices.exclude",
     R"(Devices to leave out: "host:PATTERN", "model:PATTERN" or "uuid:GPU-...")",
     [](auto& to, auto& value) { to.filter.exclude = read_selectors(value); },
     [](auto& from) { return show_selectors(from.filter.exclude); }},
    {"devices.gpu_operators",
     R"(Whether GPUs keep results, and sort, join and reduce: "auto", "always" or "never")",
     [](auto& to, auto& value) {
       to.gpu_operators = static_cast<GpuOperators>(value.choice(gpu_operators_names));
     },
     [](auto& from) { return show_choice(gpu_operators_names, from.gpu_operators); }},
    {"devices.include", "The only devices to use, named as in devices.exclude. If empty, all",
     [](auto& to, auto& value) { to.filter.include = read_selectors(value); },
     [](auto& from) { return show_selectors(from.filter.include); }},
    {"devices.memory",
     "Limit for each device: a size or a share. If not set, 80% of a GPU and all of any other",
     [](auto& to, auto& value) { to.memory = read_memory_limit(value); },
     [](auto& from) { return show_memory_limit(from.memory); }},
    {"devices.min_gpus", "The run fails unless this many GPUs open on each matching host",
     [](auto& to, auto& value) { to.min_host_gpus = read_gpu_count(value); },
     [](auto& from) { return show_count(from.min_host_gpus); }},
    {"devices.readers", R"(Threads that read for each GPU or emulated device: "auto", or 1 to 256)",
     [](auto& to, auto& value) { to.readers = read_auto_or_count(value, 256); },
     [](auto& from) { return show_auto_or_count(from.readers); }},
    {"devices.streams", R"(Batches in flight on a GPU or emulated device: "auto", or 1 to 32)",
     [](auto& to, auto& value) { to.streams = read_auto_or_count(value, 32); },
     [](auto& from) { return show_auto_or_count(from.streams); }},
    {"nccl.library", "The path of NCCL. If empty, the one that the program links, or libnccl.so.2",
     [](auto& to, auto& value) { to.nccl.library = value.text(); },
     [](auto& from) { return ShownValue(toml_string(from.nccl.library)); }},
    {"shuffle.memory",
     "Host memory for intermediate data on each rank, before it spills: a size or a share",
     [](auto& to, auto& value) { to.shuffle_memory = read_memory_limit(value); },
     [](auto& from) { return show_memory_limit(from.shuffle_memory); }},
    {"shuffle.spill_dir",
     "The folder to spill to, on each host. If not set, $TMPDIR or else /var/tmp",
     [](auto& to, auto& value) { to.spill_dir = value.path(); },
     [](auto& from) { return show_path(from.spill_dir); }},
});

constexpr auto cluster_table = std::to_array<Key<Settings>>({
    {"checkpoint.accept_lost_output",
     "Whether a resumed run may succeed without a file that it wrote and cannot write again",
     [](auto& to, auto& value) { to.checkpoint_accepts_lost_output = value.flag(); },
     [](auto& from) { return show_flag(from.checkpoint_accepts_lost_output); }},
    {"checkpoint.accept_other_build",
     "Whether to resume from a checkpoint that another build of the program saved",
     [](auto& to, auto& value) { to.checkpoint_accepts_other_build = value.flag(); },
     [](auto& from) { return show_flag(from.checkpoint_accepts_other_build); }},
    {"checkpoint.dir",
     "A folder on rank 0's host, from which a rerun resumes. If not set, no checkpoints",
     [](auto& to, auto& value) { to.checkpoint_dir = value.path(); },
     [](auto& from) { return show_path(from.checkpoint_dir); }},
    {"checkpoint.every_seconds", "The most work that a crash loses",
     [](auto& to, auto& value) { to.checkpoint_every_seconds = value.positive_number(); },
     [](auto& from) { return show_number(from.checkpoint_every_seconds); }},
    {"debug.items", "The items of debug.job to run: a position, or [FIRST, LAST]. If not set, all",
     [](auto& to, auto& value) { to.debug.items = read_item_range(value); },
     [](auto& from) { return show_item_range(from.debug.items); }},
    {"debug.job",
     "Ends the run after this job, counted from 1, and turns off timeouts and checkpoints",
     [](auto& to, auto& value) { to.debug.job = value.count(1, most_count); },
     [](auto& from) { return from.debug.job > 0 ? show_count(from.debug.job) : std::nullopt; }},
    {"devices.min_gpus", "The run fails unless this many GPUs open in the whole cluster",
     [](auto& to, auto& value) { to.min_gpus = read_gpu_count(value); },
     [](auto& from) { return show_count(from.min_gpus); }},
    {"faults.rank_timeout_seconds", "A worker that is silent for this long is given up on",
     [](auto& to, auto& value) { to.rank_timeout_seconds = value.number(0.1, 1e9); },
     [](auto& from) { return show_number(from.rank_timeout_seconds); }},
    {"log.level",
     "quiet (errors and notices), info (also progress and summary), debug (jobs), trace (tasks)",
     [](auto& to, auto& value) {
       to.log.level = static_cast<LogLevel>(value.choice(log_level_names));
     },
     [](auto& from) { return show_choice(log_level_names, from.log.level); }},
    {"log.progress",
     "How progress is shown: live, plain lines, off, or auto for live on a terminal",
     [](auto& to, auto& value) {
       to.log.progress = static_cast<ProgressStyle>(value.choice(progress_style_names));
     },
     [](auto& from) { return show_choice(progress_style_names, from.log.progress); }},
    {"log.progress_seconds", "The time between plain lines of progress",
     [](auto& to, auto& value) { to.log.progress_seconds = value.number(0.01, 1e9); },
     [](auto& from) { return show_number(from.log.progress_seconds); }},
    {"log.trace_file", "Where to write a trace of all ranks, for Perfetto. If not set, none",
     [](auto& to, auto& value) { to.log.trace_file = value.path(); },
     [](auto& from) { return show_path(from.log.trace_file); }},
    {"nccl.enabled", "Whether the GPUs of a node exchange data by NCCL, and not through the host",
     [](auto& to, auto& value) { to.nccl.enabled = value.flag(); },
     [](auto& from) { return show_flag(from.nccl.enabled); }},
    {"nccl.min_bytes", "Smaller transfers go through the host",
     [](auto& to, auto& value) {
       to.nccl.least_bytes = value.bytes();
       // Whoever names a size wants every such transfer to go over NCCL.
       to.nccl.default_start_bytes = 0;
     },
     [](auto& from) { return ShownValue(toml_bytes(from.nccl.least_bytes)); }},
    {"nccl.start_bytes",
     "NCCL starts once it would have carried this much. With 0, the first transfer waits for it",
     [](auto& to, auto& value) {
       to.nccl.chosen_start_bytes = value.is_number() ? value.count(0, most_count) : value.bytes();
     },
     [](auto& from) {
       const std::uint64_t bytes = from.nccl.start_bytes();
       return ShownValue(bytes == 0 ? "0" : toml_bytes(bytes));
     }},
    {"nccl.timeout_seconds", "The deadline for starting NCCL, and for each transfer",
     [](auto& to, auto& value) { to.nccl.timeout_seconds = value.positive_number(); },
     [](auto& from) { return show_number(from.nccl.timeout_seconds); }},
    {"prepare.threads",
     "Threads of each rank that run jobs' prepare. If not set, one for each core",
     [](auto& to, auto& value) {
       to.prepare_threads = static_cast<std::uint32_t>(value.count(1, 4096));
     },
     [](auto& from) { return show_count(from.prepare_threads); }},
    {"profiles.dir",
     "Where rank 0 keeps the speeds that jobs showed. If not set, in the user's cache",
     [](auto& to, auto& value) { to.profiles_dir = value.path(); },
     [](auto& from) { return show_path(from.profiles_dir); }},
    {"sample.file", "The CSV file to which a sample adds each device's speed",
     [](auto& to, auto& value) { to.sample.file = value.path(); },
     [](auto& from) { return show_path(from.sample.file); }},
    {"sample.fraction",
     "Runs this part of one job, predicts the time for all of it, and ends the run. 0 for no "
     "sample",
     [](auto& to, auto& value) {
       to.sample.fraction = value.is_percentage() ? value.share() : value.number(0, 1);
     },
     [](auto& from) { return show_number(from.sample.fraction); }},
    {"sample.job", "The name of the job to sample. If empty, the first that has a map",
     [](auto& to, auto& value) { to.sample.job = value.text(); },
     [](auto& from) { return ShownValue(toml_string(from.sample.job)); }},
    {"share.policy", "Which of the jobs that run at once gets a device: shortest, fair or fifo",
     [](auto& to, auto& value) {
       to.share_policy = static_cast<SharePolicy>(value.choice(share_policy_names));
     },
     [](auto& from) { return show_choice(share_policy_names, from.share_policy); }},
    {"workload.items", "The size of a scenario's job, for yoke bench, simulate and tune",
     [](auto& to, auto& value) { to.workload.items = value.count(0, most_count); },
     [](auto& from) { return show_count(from.workload.items); }},
    {"workload.item_bytes", "The bytes of each item of a scenario, which are copied to the device",
     [](auto& to, auto& value) { to.workload.item_bytes = value.count(0, std::uint64_t{1} << 30); },
     [](auto& from) { return show_count(from.workload.item_bytes); }},
    {"workload.iterations", "A scenario's passes over its items",
     [](auto& to, auto& value) { to.workload.iterations = value.count(1, most_count); },
     [](auto& from) { return show_count(from.workload.iterations); }},
    {"workload.cache", "Whether a scenario's items stay on the devices between passes",
     [](auto& to, auto& value) { to.workload.cache = value.flag(); },
     [](auto& from) { return show_flag(from.workload.cache); }},
    {"workload.shape",
     "How cost is spread over the items on emulated devices: uniform, ramp or spike",
     [](auto& to, auto& value) {
       to.workload.shape = static_cast<WorkShape>(value.choice(shape_names));
     },
     [](auto& from) { return show_choice(shape_names, from.workload.shape); }},
});

}  // namespace

std::span<const Key<Settings>> cluster_keys() { return cluster_table; }
std::span<const Key<Settings>> host_keys() { return host_table; }

}  // namespace yoke::detail
