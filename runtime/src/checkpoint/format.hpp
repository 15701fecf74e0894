#pragma once

// What a checkpoint's manifest holds. These lie on users' disks, as base/archive.hpp writes them,
// and so do the Tallies, RunSummary, Cut and Way inside, the layout of runs and the hash of keys. A
// change to any needs a new version, a reader for the old one, and a fixture in
// tests/faults/fixtures.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "job/steps.hpp"
#include "job/tallies.hpp"
#include "shuffle/runs.hpp"

namespace yoke::detail {

inline constexpr std::uint64_t checkpoint_version = 2;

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

struct JobIdentity {
  std::string name;
  Digest parameters{};
  Digest input{};
  /// For a write, of its path.
  Digest sides{};

  void fields(auto& archive) { archive(name, parameters, input, sides); }
};

/// What a write left.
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
  Tallies tallies{};
  std::string error{};
  bool is_input_error = false;
  /// Whether the driver has read the result. If not, its blocks go once it is dropped.
  bool was_read = false;
  std::optional<std::vector<SavedBlock>> blocks{};
  SavedFile file{};

  void fields(auto& archive) {
    archive(identity, kind, positions, columns, tallies, error, is_input_error, was_read, blocks,
            file);
  }
};

struct SavedRun {
  RunSummary summary;
  SavedBlock block;

  void fields(auto& archive) { archive(summary, block); }
};

struct SavedCommit {
  std::vector<ItemRange> ranges;
  Tallies tallies;
  std::vector<SavedBlock> rows{};
  std::vector<SavedRun> runs{};

  void fields(auto& archive) { archive(ranges, tallies, rows, runs); }
};

struct SavedStage {
  std::vector<ItemRange> settled;
  Tallies tallies;
  /// One row.
  std::optional<SavedBlock> cells{};
  std::vector<SavedCommit> commits{};

  void fields(auto& archive) { archive(settled, tallies, cells, commits); }
};

struct SavedProgress {
  SavedStage first;
  std::vector<Cut> cuts;
  SavedStage second;

  void fields(auto& archive) { archive(first, cuts, second); }
};

struct Manifest {
  /// By EntryId.
  std::vector<SavedJob> jobs;
  /// Of each job that is running, in that order.
  std::vector<SavedProgress> progress;
  /// Of each join so far.
  std::vector<JoinRows::Way> join_ways;
  /// All that it refers to.
  std::vector<SavedPack> packs;

  void fields(auto& archive) { archive(jobs, progress, join_ways, packs); }
};

/// In version 1, one job at most was running.
struct FirstManifest : Manifest {
  void fields(auto& archive) { archive(jobs, progress.emplace_back(), join_ways, packs); }
};

}  // namespace yoke::detail
