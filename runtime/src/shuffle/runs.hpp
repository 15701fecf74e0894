#pragma once

// What a shuffle moves. A run is a block whose first column holds keys in rising order of their
// bytes, none of which is the start of another. All runs together are ordered by key, then by the
// run's place in the input, then by row. Where one batch makes several runs, their rows are
// numbered on from one to the next.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/comm/transport.hpp>

#include "base/ids.hpp"
#include "data/blocks.hpp"
#include "store/device_block.hpp"

namespace yoke::detail {

/// Sorting takes this much for each row, besides the row.
inline constexpr std::uint64_t sort_bytes_per_row = 16;

inline std::string_view key_at(const Column& keys, std::uint64_t row) {
  const Span<std::byte> key = keys.cell(row);
  return {reinterpret_cast<const char*>(key.data()), key.size()};
}

/// A place in the order of all runs.
struct Cut {
  enum Kind : std::uint8_t { before_key, inside_key, past_all };

  std::string key{};
  Kind kind = before_key;
  /// Inside a key: the first row that lies after the cut, and the position of its run.
  std::uint64_t position = 0;
  std::uint64_t row = 0;

  static Cut after_key(std::string_view key) { return {std::string(key) + '\0'}; }
  friend bool operator<(const Cut& left, const Cut& right);
  /// Whether it comes after the row `run_row` of the run at `run_position`, which has `row_key`.
  bool lies_after(std::string_view row_key, std::uint64_t run_position,
                  std::uint64_t run_row) const;

  void fields(auto& archive) { archive(key, kind, position, row); }
};

struct CutRange {
  Cut begin;
  Cut end;

  /// With all the rows of the keys that it cuts through.
  CutRange whole_keys() const {
    return {{begin.key}, end.kind == Cut::inside_key ? Cut::after_key(end.key) : end};
  }
  void fields(auto& archive) { archive(begin, end); }
};

/// Some rows of a run, or all of them.
struct Slice {
  Block block;
  /// In `block`.
  ItemRange rows;
  /// The first input position of the batch that made the run.
  std::uint64_t position = 0;
  /// What the first of `rows` is in the run.
  std::uint64_t first_run_row = 0;
  /// It was fetched for one batch, and counts against no budget.
  bool is_transient = false;

  const Column& keys() const { return block->columns.front(); }
  Slice within(const CutRange& range) const;
};

/// Numbers the rows of one segment's runs, which must come in the order in which they were made.
class RunNumbering {
 public:
  /// All of the run that the batch at `position` made next.
  Slice next(Block run, std::uint64_t position);

 private:
  std::map<std::uint64_t, std::uint64_t> rows_by_position_;
};

struct KeySample {
  std::string key;
  std::uint64_t row = 0;
  /// What it stands for.
  std::uint64_t bytes = 0;

  void fields(auto& archive) { archive(key, row, bytes); }
};

/// All that the master learns of a run.
struct RunSummary {
  std::uint64_t position = 0;
  std::vector<KeySample> samples;

  void fields(auto& archive) { archive(position, samples); }
};

/// Samples lie evenly over the run's bytes, at most `most_spacing_bytes` apart. The first lies at
/// random, or the samples of like runs would gather at the same keys.
RunSummary summarise_run(const HostBatch& run, std::uint64_t position,
                         std::uint64_t most_spacing_bytes);

/// What the host knows of a run that lies on a device: about every `stride`th row.
struct RunIndex {
  std::uint64_t position = 0;
  std::uint64_t rows = 0;
  std::uint64_t stride = 1;
  /// For each entry, its row's key and the bytes of the run up to and with that row.
  Column keys{heap()};
  std::vector<std::uint64_t> bytes_through{};

  /// A stride at which the entries are dense enough for samples, and small beside the run.
  static std::uint64_t stride_for(const BatchShape& run, std::uint64_t most_spacing_bytes);

  std::uint64_t entries() const { return (rows + stride - 1) / stride; }
  std::uint64_t row_of(std::uint64_t entry) const {
    return std::min(rows, (entry + 1) * stride) - 1;
  }
  /// The rows of `range`, and fewer than `stride` more at each end.
  ItemRange rows_around(const CutRange& range) const;
  /// As summarise_run().
  RunSummary summarise(std::uint64_t most_spacing_bytes) const;
};

/// A run that stays on the device that made it. It is the only one from its batch.
struct DeviceRun {
  std::shared_ptr<const DeviceBlock> block;
  RunIndex index;
  RunSummary summary;

  /// Blocks while it downloads the rows.
  Slice within(const CutRange& range) const;
};

struct RunId {
  SegmentId segment{};
  /// Among the runs of that segment.
  std::uint64_t index = 0;

  auto operator<=>(const RunId&) const = default;
};

struct RunPlace {
  Rank holder{};
  RunId id;
  /// Set if a GPU of that rank kept it, and it is lost with that GPU.
  std::optional<SiteId> gpu{};
};

/// The committed runs of a stage, cut into partitions.
struct RunLayout {
  DatasetId dataset{};
  std::vector<RunPlace> runs;
  /// Where each partition begins, and the last ends. A cut inside a key always has one before that
  /// key, and a row of the key, somewhere ahead of it.
  std::vector<Cut> cuts;

  /// Of all the runs, as samples count them.
  std::uint64_t bytes = 0;

  std::uint64_t partitions() const { return cuts.size() - 1; }
  /// How many of them have about `most_bytes` together. At least 1.
  std::uint64_t partitions_in(std::uint64_t most_bytes) const {
    return std::max<std::uint64_t>(most_bytes / (bytes / partitions() + 1), 1);
  }
  CutRange partition(std::uint64_t index) const { return {cuts[index], cuts[index + 1]}; }

  void fields(auto& archive) { archive(dataset, runs, cuts, bytes); }
};

/// The way to the runs of all ranks.
class RunReader {
 public:
  virtual ~RunReader() = default;
  /// In input order, and none of them empty. Blocks.
  virtual std::vector<Slice> read_runs(const RunLayout& layout, const CutRange& range) = 0;
  /// Null unless a device of this rank kept the run.
  virtual std::shared_ptr<const DeviceRun> find_on_device(DatasetId dataset, RunId run) = 0;
};

}  // namespace yoke::detail
