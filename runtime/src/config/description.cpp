#include "config/description.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <set>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "config/record.hpp"
#include "config/toml_text.hpp"

namespace yoke::detail {
namespace {

using Scope = KeyOrigin::Scope;

class Describer {
 public:
  explicit Describer(const ConfigRecord& config) : settings_(config.settings) {
    for (const auto& [scope, table, key, place] : config.origins) {
      places_[{scope, table}][key] = place;
    }
  }

  DescribedTable top_level() {
    DescribedTable table;
    const auto add = [&](const auto& key) {
      table.keys.push_back(describe(key, settings_, Scope::top_level, ""));
    };
    std::ranges::for_each(job_keys(), add);
    std::ranges::for_each(cluster_keys(), add);
    for (const Key<Settings>& key : host_keys()) {
      if (find_key(cluster_keys(), key.name) == nullptr) add(key);
    }
    std::ranges::sort(table.keys, {}, &DescribedKey::name);
    return table;
  }

  std::vector<DescribedTable> host_tables() {
    const std::vector<const HostOverride*> entries = lasting_host_overrides();
    std::set<std::string> patterns;
    std::size_t runs = 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      patterns.insert(entries[i]->pattern);
      if (i == 0 || entries[i]->pattern != entries[i - 1]->pattern) ++runs;
    }
    // The order decides between patterns that overlap, and TOML cannot open a table twice.
    const bool interleaved = runs > patterns.size();

    std::vector<DescribedTable> tables;
    for (const HostOverride* entry : entries) {
      const std::string pattern = toml_string(entry->pattern);
      const std::string header = interleaved ? "[host]" : fmt::format("[host.{}]", pattern);
      if (tables.empty() || tables.back().header != header) tables.push_back({header});
      Settings alone;
      entry->apply(alone);
      DescribedKey& key = tables.back().keys.emplace_back(
          describe(*find_key(host_keys(), entry->key), alone, Scope::host, entry->pattern));
      if (interleaved) key.name.insert(0, pattern + '.');
    }
    return tables;
  }

  DescribedTable job_table(const std::string& job, const std::vector<JobOverride>& overrides) {
    JobSettings alone;
    for (const JobOverride& entry : overrides) entry.apply(alone);
    DescribedTable table{fmt::format("[job.{}]", toml_name(job))};
    for (const Key<JobSettings>& key : job_keys()) {
      const auto sets_it = [&](const JobOverride& entry) { return is_key(key.name, entry.key); };
      if (std::ranges::any_of(overrides, sets_it)) {
        table.keys.push_back(describe(key, alone, Scope::job, job));
      }
    }
    return table;
  }

 private:
  /// Less those that a later one of the same pattern replaces.
  std::vector<const HostOverride*> lasting_host_overrides() const {
    std::vector<const HostOverride*> lasting;
    std::set<std::pair<std::string, std::string>> seen;
    for (const HostOverride& entry : std::views::reverse(settings_.host_overrides)) {
      if (seen.emplace(entry.pattern, entry.key).second) lasting.push_back(&entry);
    }
    std::ranges::reverse(lasting);
    return lasting;
  }

  template <class Target>
  DescribedKey describe(const Key<Target>& key, const std::type_identity_t<Target>& target,
                        Scope scope, const std::string& table) {
    std::set<std::string> places;
    for (const auto& [set_key, place] : places_[{scope, table}]) {
      if (is_key(key.name, set_key)) places.insert(place);
    }
    return {std::string(key.name.substr(0, key.name.rfind(".NAME"))), key.show(target),
            fmt::format("{}", fmt::join(places, ", ")), key.meaning};
  }

  const Settings& settings_;
  /// By table and then by key: where it was last set.
  std::map<std::pair<Scope, std::string>, std::map<std::string, std::string>> places_;
};

}  // namespace

std::vector<DescribedTable> describe_config(const ConfigRecord& config) {
  Describer describer(config);
  std::vector<DescribedTable> tables{describer.top_level()};
  std::ranges::move(describer.host_tables(), std::back_inserter(tables));
  for (const auto& [job, overrides] : config.settings.job_overrides) {
    tables.push_back(describer.job_table(job, overrides));
  }
  if (config.describe_emulated) {
    std::ranges::move(config.describe_emulated(), std::back_inserter(tables));
  }
  return tables;
}

}  // namespace yoke::detail
