#pragma once

// What a checkpoint's manifest holds. These structs lie on users' disks, as base/archive.hpp writes
// them, and none holds a type of the running program: conversions.hpp goes between the two. A
// change to one of them, to the layout of runs or to the hash of keys needs a new version, a reader
// in older_formats.cpp, and a fixture in tests/faults/fixtures.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.hpp"

namespace yoke::detail {

inline constexpr std::uint64_t checkpoint_version = 4;

/// Numbers the files of a checkpoint folder in the order that they were begun.
enum class PackId : std::uint64_t {};

/// A file of blocks, which is written once.
struct SavedPack {
  PackId id{};
  std::uint64_t bytes = 0;
  Digest digest{};
};

struct SavedBytes {
  std::uint64_t offset = 0;
  std::uint64_t count = 0;
};

struct SavedColumn {
  std::uint64_t rows = 0;
  /// Unless it has extents.
  std::uint64_t row_bytes = 0;
  SavedBytes data;
  SavedBytes extents;
};

struct SavedBlock {
  PackId pack{};
  std::vector<SavedColumn> columns;

  void fields(auto& archive) { archive(pack, columns); }
};

struct SavedRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

struct SavedPosition {
  std::uint64_t index = 0;
  std::uint32_t file = 0;
  std::uint32_t padding = 0;
  std::uint64_t offset = 0;
};

struct SavedFailedItem {
  SavedPosition position{};
  /// What is wrong with the item, in words. It may be empty beside a code.
  std::string cause{};
  /// Holds anything unless the item called emit.fail.
  std::int64_t code = 0;
  bool called_fail = false;
  std::array<std::uint8_t, 7> padding{};
  bool failed_devices = false;

  void fields(auto& archive) {
    archive(position, cause, code, called_fail, padding, failed_devices);
  }
};

struct SavedTallies {
  std::vector<std::uint64_t> counters;
  std::vector<SavedFailedItem> failed_items;

  void fields(auto& archive) { archive(counters, failed_items); }
};

struct JobIdentity {
  std::string name;
  Digest parameters{};
  Digest input{};
  /// For a write, of its path.
  Digest sides{};

  void fields(auto& archive) { archive(name, parameters, input, sides); }
};

/// What a write left. It decides only where the manifest has no SavedOutput for the path.
struct SavedFile {
  std::uint64_t bytes = 0;
  std::int64_t modified_seconds = 0;
  std::int64_t modified_nanoseconds = 0;

  bool operator==(const SavedFile&) const = default;
};

struct SavedJob {
  enum class Kind : std::uint8_t { unknown, running, failed, cells, rows, runs, file };

  JobIdentity identity{};
  Kind kind = Kind::unknown;
  /// Of the result.
  std::uint64_t positions = 0;
  std::uint32_t columns = 1;
  SavedTallies tallies{};
  std::string error{};
  bool is_input_error = false;
  /// Whether the driver has read the result. If not, its blocks go once it is dropped.
  bool was_read = false;
  /// Finished rows, and never a reducer's states.
  std::optional<std::vector<SavedBlock>> blocks{};
  SavedFile file{};

  void fields(auto& archive) {
    archive(identity, kind, positions, columns, tallies, error, is_input_error, was_read, blocks,
            file);
  }
};

struct SavedKeySample {
  std::string key;
  std::uint64_t row = 0;
  std::uint64_t bytes = 0;

  void fields(auto& archive) { archive(key, row, bytes); }
};

struct SavedRunSummary {
  std::uint64_t position = 0;
  std::vector<SavedKeySample> samples;

  void fields(auto& archive) { archive(position, samples); }
};

struct SavedRun {
  SavedRunSummary summary;
  SavedBlock block;

  void fields(auto& archive) { archive(summary, block); }
};

struct SavedCommit {
  std::vector<SavedRange> ranges;
  SavedTallies tallies;
  std::vector<SavedBlock> rows{};
  std::vector<SavedRun> runs{};

  void fields(auto& archive) { archive(ranges, tallies, rows, runs); }
};

/// The states of Sum in a stage's cells and keyed runs.
enum class SumStates : std::uint8_t {
  /// Each is of the job's Value type, as in versions 1 and 2.
  narrow,
  wide,
};

struct SavedStage {
  std::vector<SavedRange> settled;
  SavedTallies tallies;
  /// One row.
  std::optional<SavedBlock> cells{};
  std::vector<SavedCommit> commits{};
  SumStates states = SumStates::wide;

  void fields(auto& archive) { archive(settled, tallies, cells, commits, states); }
};

struct SavedCut {
  enum class Kind : std::uint8_t { before_key, inside_key, past_all };

  std::string key;
  Kind kind = Kind::before_key;
  std::uint64_t position = 0;
  std::uint64_t row = 0;

  void fields(auto& archive) { archive(key, kind, position, row); }
};

struct SavedProgress {
  SavedStage first;
  std::vector<SavedCut> cuts;
  SavedStage second;

  void fields(auto& archive) { archive(first, cuts, second); }
};

enum class SavedJoinWay : std::uint8_t { shuffled, left_broadcast, right_broadcast };

/// The means to tell whether some files, or a source's items, are still what they were.
struct SavedContent {
  /// Of what is known without reading all of it, such as its size.
  Digest outline{};
  /// Of the files' inodes, sizes and times. 0 for items.
  Digest stamps{};
  /// The checksum is of so many bytes or positions from the start.
  std::uint64_t checked_count = 0;
  Digest checksum{};
};

/// An input whose identity does not come from all of its content.
struct SavedInput {
  /// Stands for the input in JobIdentity::input.
  Digest identity{};
  SavedContent content;
};

/// The file of the last write to a path.
struct SavedOutput {
  Digest path{};
  SavedContent content;
};

/// The driver's arguments, which reach a job unseen if the driver puts them into a global.
struct SavedArguments {
  Digest digest{};
  /// One that the program has changed since the driver began, or empty.
  std::string changed_global{};

  void fields(auto& archive) { archive(digest, changed_global); }
};

struct Manifest {
  /// By EntryId.
  std::vector<SavedJob> jobs;
  /// Of each job that is running, in that order.
  std::vector<SavedProgress> progress;
  /// Of each join so far.
  std::vector<SavedJoinWay> join_ways;
  /// All that it refers to.
  std::vector<SavedPack> packs;
  /// Of the program that saved it. Versions 1 and 2 leave this and all that follows empty.
  std::string build_id;
  /// In the order of their first use.
  std::vector<SavedInput> inputs;
  std::vector<SavedOutput> outputs;
  std::optional<SavedArguments> arguments;
  /// Whether the run began under a version before 4. Those count the positions of every compressed
  /// file in unpacked bytes, and count empty markers such as _SUCCESS among a folder's files.
  bool has_old_listings = false;

  void fields(auto& archive) {
    archive(jobs, progress, join_ways, packs, build_id, inputs, outputs, arguments,
            has_old_listings);
  }
};

}  // namespace yoke::detail
