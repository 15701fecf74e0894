#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"
#include "config/value.hpp"

namespace yoke::detail {

inline constexpr std::string_view job_tables_key = "job";

/// Reads the keys that may differ from job to job into `settings`. Mistakes throw InputError.
class JobKeys {
 public:
  explicit JobKeys(Settings& settings) : settings_(settings) {}

  static std::vector<std::string_view> names();
  static bool has(const ConfigValue& entry);

  /// For an entry outside the [job.NAME] tables. It wins over those that were read before.
  void set_for_all(const ConfigValue& entry);

  /// The settings keep `document`, which `tables` is part of. `all_names` are the config's keys.
  void read_tables(const ConfigValue& tables, const std::shared_ptr<const toml::table>& document,
                   std::span<const std::string_view> all_names);

  /// Finds keys that contradict each other. Call it once all are read.
  void check_together() const;

 private:
  struct Origin {
    /// None outside the tables.
    std::optional<std::string> job;
    std::string key;
    std::string place;
  };

  void check_together(const JobSettings& resolved, const std::optional<std::string>& job) const;

  Settings& settings_;
  /// In the order read.
  std::vector<Origin> origins_;
};

}  // namespace yoke::detail
