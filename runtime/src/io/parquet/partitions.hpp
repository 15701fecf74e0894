#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace yoke::detail::parquet {

/// A folder named `key=value`, as Hive, Spark, pyarrow and DuckDB write them.
struct Partition {
  std::string key;
  /// Unset for null.
  std::optional<std::string> value;
};

/// Those on the way to `file`, the outermost first.
std::vector<Partition> partitions_of(const std::string& file);

/// The nearest folder above `file` that is not named `key=value`.
std::filesystem::path top_of_partitions(const std::string& file);

}  // namespace yoke::detail::parquet
