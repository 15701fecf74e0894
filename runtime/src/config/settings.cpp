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
#include "config/record.hpp"

namespace yoke::detail {
namespace {

constexpr std::string_view host_tables_key = "host";
constexpr std::string_view emulate_tables_key = "emulate";

std::vector<std::string_view> all_key_names() {
  std::vector<std::string_view> names{emulate_tables_key, host_tables_key, job_tables_key};
  for (const auto& key : job_keys()) names.push_back(key.name);
  for (const auto& key : host_keys()) names.push_back(key.name);
  for (const auto& key : cluster_keys()) names.push_back(key.name);
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

/// The settings keep `document`, which `tables` is part of.
void read_host_tables(const ConfigValue& tables, const std::shared_ptr<const toml::table>& document,
                      ConfigRecord& config) {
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
    const Key<Settings>* key = find_key(host_keys(), entry.key());
    if (key == nullptr) {
      entry.fail(fmt::format("{} holds for the whole cluster; move it out of [host.\"{}\"]",
                             entry.key(), pattern));
    }
    const auto apply = [document, key, value = entry](Settings& to) { key->set(to, value); };
    // A mistake is reported even if no host of this run matches.
    Settings scratch;
    apply(scratch);
    config.settings.host_overrides.push_back({pattern, entry.key(), apply});
    config.origins.push_back({KeyOrigin::Scope::host, pattern, entry.key(), entry.place()});
  }
}

void apply_document(toml::table parsed, const std::string& origin, ConfigRecord& config,
                    JobKeys& job_reader) {
  const auto document = std::make_shared<const toml::table>(std::move(parsed));
  Settings& settings = config.settings;
  std::optional<ConfigValue> host_tables;
  std::optional<ConfigValue> job_tables;
  for (const ConfigValue& entry : known_entries({*document, "", origin}, all_key_names())) {
    config.origins.push_back({KeyOrigin::Scope::top_level, "", entry.key(), entry.place()});
    if (entry.key() == host_tables_key) {
      host_tables = entry;
    } else if (entry.key() == job_tables_key) {
      job_tables = entry;
    } else if (entry.key() == emulate_tables_key) {
      settings.emulated = read_emulated(entry);
      config.describe_emulated = [document, entry] { return describe_emulated(entry); };
    } else if (find_key(job_keys(), entry.key()) != nullptr) {
      job_reader.set_for_all(entry);
    } else if (const Key<Settings>* key = find_key(cluster_keys(), entry.key())) {
      key->set(settings, entry);
    } else {
      find_key(host_keys(), entry.key())->set(settings, entry);
      std::erase_if(settings.host_overrides,
                    [&](const HostOverride& earlier) { return earlier.key == entry.key(); });
    }
  }
  if (host_tables) read_host_tables(*host_tables, document, config);
  if (job_tables) job_reader.read_tables(*job_tables, document, all_key_names());
}

ConfigRecord read_config(const std::vector<std::string>& files,
                         const std::vector<std::string>& assignments, UnknownPolicy unknown_policy,
                         Settings defaults = {}) {
  ConfigRecord config;
  config.settings = std::move(defaults);
  JobKeys job_reader(config, unknown_policy);
  for (const std::string& path : files) apply_document(parse_file(path), path, config, job_reader);
  for (const std::string& assignment : assignments) {
    apply_document(parse_assignment(assignment), "", config, job_reader);
  }
  job_reader.check_together();
  return config;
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

ConfigRecord read_foreign_config(const std::vector<std::string>& files,
                                 const std::vector<std::string>& assignments) {
  return read_config(files, assignments, UnknownPolicy::accept);
}

Settings load_settings(const std::vector<std::string>& files,
                       const std::vector<std::string>& assignments, Settings defaults) {
  Settings settings =
      read_config(files, assignments, UnknownPolicy::refuse, std::move(defaults)).settings;
  if (settings.debug.job > 0 || settings.sample.fraction > 0) settings.checkpoint_dir.clear();
  return settings;
}

}  // namespace yoke::detail
