#pragma once

// The kernels of a hash join, whatever its types. Each call only enqueues.

#include <yoke/cuda/kernel_interface.hpp>

#include "backends/cuda/rows/primitives.hpp"

namespace yoke::detail {

struct KeyColumn {
  ColumnView cells;
  bool is_span = false;
};

/// The columns of some rows' keys. The array is in device memory.
struct KeyColumns {
  const KeyColumn* first = nullptr;
  std::uint32_t count = 0;

  YOKE_HD const KeyColumn* begin() const { return first; }
  YOKE_HD const KeyColumn* end() const { return first + count; }
};

/// A hash table of one side's keys, and the rows that have each.
struct JoinIndex {
  GpuTable table{};
  /// Those of one slot lie together, in input order.
  const std::uint32_t* rows = nullptr;
  /// For each slot that has a key, where in `rows` they lie.
  Extent* rows_by_slot = nullptr;
};

/// Numbers the rows, and gives each its key's slot as its word. Sets `*is_full` if one has none.
void insert_keys(KeyColumns keys, std::uint32_t rows, const GpuTable& table, const RowsByWord& to,
                 Word* is_full, GpuLaunch where);
/// Once those words are sorted.
void note_rows_by_slot(const Word* slots, std::uint32_t rows, Extent* rows_by_slot,
                       GpuLaunch where);

/// The rows that are looked up.
struct Probes {
  std::uint32_t count = 0;
  /// For each: where its matches begin in JoinIndex::rows, or no_row.
  std::uint32_t* first_matches = nullptr;
  /// For each: at first how many pairs it gives, and once they are summed, where those begin.
  Word* pairs = nullptr;
};

/// With `keeps_unmatched`, a row with no match gives one pair.
void look_up(const JoinIndex& index, KeyColumns keys, bool keeps_unmatched, const Probes& probes,
             GpuLaunch where);

struct RowPairArrays {
  std::uint32_t* probing = nullptr;
  /// no_row for no match.
  std::uint32_t* indexed = nullptr;
  bool* matched = nullptr;
};

/// Lists `count` pairs, from the one numbered `first`.
void list_pairs(const JoinIndex& index, const Probes& probes, Word first, std::uint32_t count,
                const RowPairArrays& to, GpuLaunch where);

}  // namespace yoke::detail
