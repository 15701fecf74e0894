#pragma once

#include <cstdint>
#include <span>

#include "job/segment_output.hpp"
#include "job/stage.hpp"
#include "shuffle/key_runs.hpp"
#include "shuffle/row_sorter.hpp"

namespace yoke::detail {

/// Adds what batches make to a segment. All of it counts against shuffle.memory, or is spilled.
/// `position` is the first input position of the batch.
class SegmentWriter {
 public:
  SegmentWriter(const Stage& stage, SegmentOutput& output) : stage_(stage), output_(output) {}

  void keep_rows(std::uint64_t position, HostBatch rows) const;
  /// `first_row` counts the rows of the runs that the batch has made before this one.
  void keep_run(std::uint64_t position, HostBatch run, std::uint64_t first_row = 0) const;
  /// The rows of `slices` in order, less their keys.
  void keep_merged(std::uint64_t position, std::span<const Slice> slices, RowSorter& sorter) const;
  /// What a transform emitted from its `first_row` on: as rows, or for a job that groups as a run.
  void keep_emitted(std::uint64_t position, std::uint64_t first_row, HostBatch rows,
                    RowSorter& sorter) const;

  /// Empties a hash table into runs. `for_each(visit)` calls `visit(key, state)` for every entry.
  /// Returns whether some key may have had many of the entries.
  template <class ForEach>
  bool keep_keys(ForEach for_each) const {
    KeyRunWriter writer(stage_.type.reducer.state_bytes);
    for_each([&](KeyBytes key, const void* state) {
      writer.add(key, state);
      if (writer.bytes() >= stage_.run_bytes()) keep_run(0, writer.take_run());
    });
    keep_run(0, writer.take_run());
    return writer.has_seen_hot_bucket();
  }

  /// These throw for any fault, once more items have failed than may be set aside, and if the
  /// segment holds emits of one that has failed.
  void note(std::span<const BadRow> bad_rows) const;
  void note(MapNews news) const;
  void set_aside(SetAside item) const;

 private:
  const Stage& stage_;
  SegmentOutput& output_;
};

}  // namespace yoke::detail
