#include "config/job_keys.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "balance/policies.hpp"
#include "config/key_table.hpp"

namespace yoke::detail {
namespace {

constexpr double day_seconds = 86400;

void read_policy(JobSettings& to, const ConfigValue& value) {
  const std::vector<std::string_view> names = policy_names();
  to.balance.policy = names[value.choice(names)];
}

void read_weight(JobSettings& to, const ConfigValue& value) {
  const std::string pattern = value.key().substr(std::string_view("balance.weights.").size());
  std::vector<DeviceWeight>& weights = to.balance.weights;
  std::erase_if(weights, [&](const DeviceWeight& earlier) { return earlier.pattern == pattern; });
  weights.push_back({pattern, value.number()});
}

constexpr auto job_keys = std::to_array<Key<JobSettings>>({
    {"balance.backups", [](auto& to, auto& value) { to.balance.backups = value.flag(); }},
    {"balance.factor", [](auto& to, auto& value) { to.balance.factor = value.number(1.01, 100); }},
    {"balance.max_task_seconds",
     [](auto& to, auto& value) {
       to.balance.adaptive.max_task_seconds = value.number(1e-4, day_seconds);
     }},
    {"balance.min_task_seconds",
     [](auto& to, auto& value) {
       to.balance.adaptive.min_task_seconds = value.number(0, day_seconds);
     }},
    {"balance.policy", read_policy},
    {"balance.profile_share",
     [](auto& to, auto& value) { to.balance.profile_share = value.number(0.001, 1); }},
    {"balance.task_items",
     [](auto& to, auto& value) { to.balance.task_items = value.count(1, most_count); }},
    {"balance.task_scale",
     [](auto& to, auto& value) { to.balance.adaptive.task_scale = value.number(0.05, 20); }},
    {"balance.weights.NAME", read_weight},
    {"faults.max_failed_items",
     [](auto& to, auto& value) { to.max_failed_items = value.count(0, most_count); }},
    {"faults.task_timeout_seconds",
     [](auto& to, auto& value) { to.task_timeout_seconds = value.positive_number(); }},
    {"profiles.enabled", [](auto& to, auto& value) { to.saves_profiles = value.flag(); }},
});

struct Conflict {
  /// A config that has the conflict sets at least one of these.
  std::vector<std::string_view> keys;
  std::string message;
};

std::optional<Conflict> find_conflict(const BalanceSettings& balance) {
  const AdaptiveSettings& adaptive = balance.adaptive;
  if (adaptive.min_task_seconds > adaptive.max_task_seconds) {
    return Conflict{
        {"balance.min_task_seconds", "balance.max_task_seconds"},
        fmt::format("balance.min_task_seconds ({}) must be at most balance.max_task_seconds ({})",
                    adaptive.min_task_seconds, adaptive.max_task_seconds)};
  }
  if (balance.policy == "weighted" && balance.weights.empty()) {
    return Conflict{{"balance.policy"},
                    "the policy 'weighted' needs balance.weights, a table of device names or "
                    R"(models such as { "*V100*" = 4, cpu = 0.5 })"};
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string_view> JobKeys::names() {
  std::vector<std::string_view> names(job_keys.size());
  std::ranges::transform(job_keys, names.begin(), &Key<JobSettings>::name);
  return names;
}

bool JobKeys::has(const ConfigValue& entry) { return find_key(job_keys, entry) != nullptr; }

void JobKeys::set_for_all(const ConfigValue& entry) {
  find_key(job_keys, entry)->set(settings_, entry);
  for (auto& [job, overrides] : settings_.job_overrides) {
    std::erase_if(overrides,
                  [&](const JobOverride& earlier) { return earlier.key == entry.key(); });
  }
  origins_.push_back({std::nullopt, entry.key(), entry.place()});
}

void JobKeys::read_tables(const ConfigValue& tables,
                          const std::shared_ptr<const toml::table>& document,
                          std::span<const std::string_view> all_names) {
  for (const ConfigValue& table : tables.entries()) {
    const std::string job = table.key().substr(job_tables_key.size() + 1);
    if (!table.is_table()) table.reject("a table, headed [job.NAME]");
    std::vector<JobOverride>& overrides = settings_.job_overrides[job];
    for (const ConfigValue& entry : known_entries(table.as_root(), all_names)) {
      const Key<JobSettings>* key = find_key(job_keys, entry);
      if (key == nullptr) {
        entry.fail(fmt::format(
            "{} cannot differ from job to job; move it out of [job.\"{}\"], which takes balance.*, "
            "profiles.enabled and faults.task_timeout_seconds",
            entry.key(), job));
      }
      const auto apply = [document, key, value = entry](JobSettings& to) { key->set(to, value); };
      // A mistake is reported even if a later entry wins over this one.
      JobSettings scratch;
      apply(scratch);
      overrides.push_back({entry.key(), apply});
      origins_.push_back({job, entry.key(), entry.place()});
    }
  }
}

void JobKeys::check_together() const {
  check_together(settings_, std::nullopt);
  for (const auto& [job, overrides] : settings_.job_overrides) {
    check_together(settings_.for_job(job), job);
  }
}

void JobKeys::check_together(const JobSettings& resolved,
                             const std::optional<std::string>& job) const {
  const std::optional<Conflict> conflict = find_conflict(resolved.balance);
  if (!conflict) return;
  std::string_view latest_place;
  for (const Origin& origin : origins_) {
    const bool applies = !origin.job || origin.job == job;
    if (applies && std::ranges::count(conflict->keys, origin.key) > 0) latest_place = origin.place;
  }
  throw InputError(fmt::format("{}: {}{}", latest_place,
                               job ? fmt::format("for job {}, ", *job) : "", conflict->message));
}

}  // namespace yoke::detail
