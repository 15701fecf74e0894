#include "config/settings.hpp"

#include <cstdlib>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "config/documents.hpp"
#include "config/emulate_table.hpp"
#include "config/host_pattern.hpp"
#include "config/job_keys.hpp"
#include "config/key_table.hpp"

namespace yoke::detail {
namespace {

MemoryLimit read_memory_limit(const ConfigValue& value) {
  return value.is_percentage() ? MemoryLimit{.share = value.share()}
                               : MemoryLimit{.bytes = value.bytes()};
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

std::uint32_t read_gpu_count(const ConfigValue& value) {
  return static_cast<std::uint32_t>(value.count(0, 1'000'000));
}

ItemRange read_item_range(const ConfigValue& list) {
  const std::vector<ConfigValue> ends = list.one_or_many();
  if (ends.empty() || ends.size() > 2) list.reject("an item's number, or [FIRST, LAST]");
  const std::uint64_t first = ends.front().count(0, most_count);
  return {first, ends.back().count(first, most_count) + 1};
}

/// Those that may differ from host to host.
constexpr auto host_keys = std::to_array<Key<Settings>>({
    {"cache.host_memory",
     [](auto& to, auto& value) { to.cache_host_memory = read_memory_limit(value); }},
    {"devices.bind", [](auto& to, auto& value) { to.bind = value.flag(); }},
    {"devices.cpu_threads",
     [](auto& to, auto& value) {
       to.cpu_threads = static_cast<std::uint32_t>(value.count(0, 4096));
     }},
    {"devices.exclude", [](auto& to, auto& value) { to.filter.exclude = read_selectors(value); }},
    {"devices.include", [](auto& to, auto& value) { to.filter.include = read_selectors(value); }},
    {"devices.memory", [](auto& to, auto& value) { to.memory = read_memory_limit(value); }},
    {"devices.min_gpus", [](auto& to, auto& value) { to.min_host_gpus = read_gpu_count(value); }},
    {"devices.streams",
     [](auto& to, auto& value) {
       to.streams.reset();
       if (value.is("auto")) return;
       if (!value.is_number()) value.reject("\"auto\" or a number");
       to.streams = static_cast<std::uint32_t>(value.count(1, 32));
     }},
    {"nccl.library", [](auto& to, auto& value) { to.nccl.library = value.text(); }},
    {"shuffle.memory", [](auto& to, auto& value) { to.shuffle_memory = read_memory_limit(value); }},
    {"shuffle.spill_dir", [](auto& to, auto& value) { to.spill_dir = value.path(); }},
});

/// Those that hold for the whole cluster. Outside a host table, these come first.
constexpr auto cluster_keys = std::to_array<Key<Settings>>({
    {"checkpoint.dir", [](auto& to, auto& value) { to.checkpoint_dir = value.path(); }},
    {"checkpoint.every_seconds",
     [](auto& to, auto& value) { to.checkpoint_every_seconds = value.positive_number(); }},
    {"debug.items", [](auto& to, auto& value) { to.debug.items = read_item_range(value); }},
    {"debug.job", [](auto& to, auto& value) { to.debug.job = value.count(1, most_count); }},
    {"devices.min_gpus", [](auto& to, auto& value) { to.min_gpus = read_gpu_count(value); }},
    {"faults.rank_timeout_seconds",
     [](auto& to, auto& value) { to.rank_timeout_seconds = value.number(0.1, 1e9); }},
    {"log.level",
     [](auto& to, auto& value) {
       to.log.level = static_cast<LogLevel>(value.choice(log_level_names));
     }},
    {"log.progress",
     [](auto& to, auto& value) {
       to.log.progress = static_cast<ProgressStyle>(value.choice(progress_style_names));
     }},
    {"log.progress_seconds",
     [](auto& to, auto& value) { to.log.progress_seconds = value.number(0.01, 1e9); }},
    {"log.trace_file", [](auto& to, auto& value) { to.log.trace_file = value.path(); }},
    {"nccl.enabled", [](auto& to, auto& value) { to.nccl.enabled = value.flag(); }},
    {"nccl.min_bytes", [](auto& to, auto& value) { to.nccl.least_bytes = value.bytes(); }},
    {"nccl.timeout_seconds",
     [](auto& to, auto& value) { to.nccl.timeout_seconds = value.positive_number(); }},
    {"profiles.dir", [](auto& to, auto& value) { to.profiles_dir = value.path(); }},
    {"workload.items",
     [](auto& to, auto& value) { to.workload.items = value.count(0, most_count); }},
    {"workload.item_bytes",
     [](auto& to, auto& value) {
       to.workload.item_bytes = value.count(0, std::uint64_t{1} << 30);
     }},
    {"workload.iterations",
     [](auto& to, auto& value) { to.workload.iterations = value.count(1, most_count); }},
    {"workload.cache", [](auto& to, auto& value) { to.workload.cache = value.flag(); }},
    {"workload.shape",
     [](auto& to, auto& value) {
       constexpr std::array<std::string_view, 3> names{"uniform", "ramp", "spike"};
       to.workload.shape = static_cast<WorkShape>(value.choice(names));
     }},
    {"emulate", [](auto& to, auto& value) { to.emulated = read_emulated(value); }},
});

constexpr std::string_view host_tables_key = "host";

std::vector<std::string_view> all_key_names() {
  std::vector<std::string_view> names = JobKeys::names();
  names.insert(names.end(), {host_tables_key, job_tables_key});
  for (const auto& key : host_keys) names.push_back(key.name);
  for (const auto& key : cluster_keys) names.push_back(key.name);
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

/// The settings keep `document`, which `tables` is part of.
void read_host_tables(const ConfigValue& tables, const std::shared_ptr<const toml::table>& document,
                      Settings& settings) {
  std::vector<std::pair<std::string, ConfigValue>> entries;
  for (const ConfigValue& table : tables.entries()) {
    const std::string pattern = table.key().substr(host_tables_key.size() + 1);
    if (!is_host_pattern(pattern)) {
      table.fail(
          fmt::format(R"('{}' is no host pattern, such as "gpu*" or "node[01-16]")", pattern));
    }
    if (!table.is_table()) table.reject(R"(a table, headed [host."PATTERN"])");
    for (const ConfigValue& entry : known_entries(table.as_root(), all_key_names())) {
      entries.emplace_back(pattern, entry);
    }
  }
  // toml++ sorts a table by name, and it is the later in the file that wins.
  std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.second.position(); });

  for (const auto& [pattern, entry] : entries) {
    const Key<Settings>* key = find_key(host_keys, entry);
    if (key == nullptr) {
      entry.fail(fmt::format("{} holds for the whole cluster; move it out of [host.\"{}\"]",
                             entry.key(), pattern));
    }
    const auto apply = [document, key, value = entry](Settings& to) { key->set(to, value); };
    // A mistake is reported even if no host of this run matches.
    Settings scratch;
    apply(scratch);
    settings.host_overrides.push_back({pattern, entry.key(), apply});
  }
}

void apply_document(toml::table parsed, const std::string& origin, Settings& settings,
                    JobKeys& job_keys) {
  const auto document = std::make_shared<const toml::table>(std::move(parsed));
  std::optional<ConfigValue> host_tables;
  std::optional<ConfigValue> job_tables;
  for (const ConfigValue& entry : known_entries({*document, "", origin}, all_key_names())) {
    if (entry.key() == host_tables_key) {
      host_tables = entry;
    } else if (entry.key() == job_tables_key) {
      job_tables = entry;
    } else if (JobKeys::has(entry)) {
      job_keys.set_for_all(entry);
    } else if (const Key<Settings>* key = find_key(cluster_keys, entry)) {
      key->set(settings, entry);
    } else {
      find_key(host_keys, entry)->set(settings, entry);
      std::erase_if(settings.host_overrides,
                    [&](const HostOverride& earlier) { return earlier.key == entry.key(); });
    }
  }
  if (host_tables) read_host_tables(*host_tables, document, settings);
  if (job_tables) job_keys.read_tables(*job_tables, document, all_key_names());
}

}  // namespace

Settings Settings::for_host(const std::string& host) const {
  Settings resolved = *this;
  resolved.host_overrides.clear();
  for (const HostOverride& entry : host_overrides) {
    if (host_matches(entry.pattern, host)) entry.apply(resolved);
  }
  return resolved;
}

JobSettings Settings::for_job(const std::string& job) const {
  JobSettings resolved = static_cast<const JobSettings&>(*this);
  if (const auto table = job_overrides.find(job); table != job_overrides.end()) {
    for (const JobOverride& entry : table->second) entry.apply(resolved);
  }
  return resolved;
}

std::string Settings::spill_folder() const {
  if (!spill_dir.empty()) return spill_dir;
  const char* const temporary = std::getenv("TMPDIR");
  return temporary != nullptr && *temporary != '\0' ? temporary : "/var/tmp";
}

Settings load_settings(const std::vector<std::string>& files,
                       const std::vector<std::string>& assignments) {
  Settings settings;
  JobKeys job_keys(settings);
  for (const std::string& path : files) apply_document(parse_file(path), path, settings, job_keys);
  for (const std::string& assignment : assignments) {
    apply_document(parse_assignment(assignment), "", settings, job_keys);
  }
  job_keys.check_together();
  if (settings.debug.job > 0) settings.checkpoint_dir.clear();
  return settings;
}

}  // namespace yoke::detail
