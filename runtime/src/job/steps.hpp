#pragma once

// The kinds of stage. The first two call the user's code on the device. The others are the
// runtime's own code, and run on the host whatever the device.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include <yoke/detail/job/job_type.hpp>

#include "shuffle/runs.hpp"

namespace yoke::detail {

/// Calls the job's `map`.
struct MapItems {
  DenseShape shape{};
  /// The same as in the last job of this type if its bytes and side data are.
  std::uint64_t setup_version = 0;
};

/// Computes the layers of the TileProgram that is the job's bytes. Its items are bands.
struct ComputeTiles {
  /// tiles.rows.
  std::optional<std::uint64_t> tile_bands{};
};

/// Makes a run of each batch, by a sort's key function.
struct SortRuns {
  std::uint64_t most_rows = 0;
};

/// Makes a run of each batch, by hashed_keys().
struct HashRuns {
  Schema key;

  void fields(auto& archive) { archive(key); }
};

/// A step whose items are the partitions of the runs that the stage before it made.
struct OverPartitions {
  RunLayout runs{};

  void fields(auto& archive) { archive(runs); }
};

struct ReduceKeys : OverPartitions {};
struct MergeRuns : OverPartitions {};
struct ReduceGroups : OverPartitions {};

struct JoinRows {
  enum class Way : std::uint8_t {
    /// The items are the partitions of `left_runs`.
    shuffled,
    /// That side is the stage's side data, and the other its input.
    left_broadcast,
    right_broadcast,
  };

  Schema key;
  /// The columns that follow the key.
  Schema left;
  Schema right;
  bool keeps_unmatched = false;
  Way way{};
  RunLayout left_runs{};
  RunLayout right_runs{};

  void fields(auto& archive) {
    archive(key, left, right, keeps_unmatched, way, left_runs, right_runs);
  }
};

/// Turns rows into bytes, a row of the result to each byte. Only WriteParts takes the style
/// parquet.
struct FormatRows {
  enum class Style : std::uint8_t { text, raw_text, csv, spreadsheet_csv, packed, json, parquet };

  Schema schema;
  Style style{};
  char separator = 0;
  /// If set, every packed row must have this size.
  std::optional<std::uint64_t> row_bytes{};
  /// For a header, or for the fields of JSON and Parquet.
  std::vector<std::string> names{};

  bool is_csv() const { return style == Style::csv || style == Style::spreadsheet_csv; }
  void fields(auto& archive) { archive(schema, style, separator, row_bytes, names); }
};

/// A file that rank 0 has made for others to fill.
struct OutputTarget {
  struct Identity {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
  };

  /// The user's, for messages.
  std::string name;
  std::string path;
  /// Rank 0's.
  std::string host;
  /// Set where `path` could lead another rank to a different file.
  std::optional<Identity> identity;

  void fields(auto& archive) { archive(name, path, host, identity); }
};

/// Writes rows of one size and one column to their places in a file.
struct WriteRows {
  OutputTarget target;
  std::uint64_t first_offset = 0;
  std::uint64_t row_bytes = 0;

  void fields(auto& archive) { archive(target, first_offset, row_bytes); }
};

/// Keeps rows as they are, and so sets the bad ones of their source aside.
struct CopyRows {};

/// Writes each part of a PartedRows, which is its input, to a file of its own.
struct WriteParts {
  /// A folder with a random name.
  OutputTarget target;
  FormatRows format;

  void fields(auto& archive) { archive(target, format); }
};

using Step = std::variant<MapItems, ComputeTiles, SortRuns, HashRuns, ReduceKeys, MergeRuns,
                          ReduceGroups, JoinRows, FormatRows, WriteRows, CopyRows, WriteParts>;

/// The runs whose partitions are the step's items, or null for a step over a source.
RunLayout* partitions_of(Step& step);
const RunLayout* partitions_of(const Step& step);

inline bool calls_user_code(const Step& step) {
  return std::holds_alternative<MapItems>(step) || std::holds_alternative<ComputeTiles>(step);
}

/// That of one value, unless the step maps.
DenseShape shape_of(const Step& step);

}  // namespace yoke::detail
