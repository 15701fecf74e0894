#pragma once

// The kernels that make, cut and reduce runs, as shuffle/ defines them. Each call only enqueues. A
// `secret` is a copy of hash_secret() in device memory.

#include <yoke/cuda/kernel_interface.hpp>

#include "backends/cuda/key_kernels.hpp"
#include "backends/cuda/operators/join_kernels.hpp"
#include "backends/cuda/rows/primitives.hpp"

namespace yoke::detail {

/// As hashed_keys().
void write_hashed_keys(KeyColumns keys, const void* secret, const NewCells& to, GpuLaunch where);

/// A Cut, with its key in device memory.
struct GpuCut {
  const void* key = nullptr;
  Word key_bytes = 0;
  Word position = 0;
  Word row = 0;
  bool is_past_all = false;
};

/// Some rows of a run.
struct RunToCut {
  /// From the first of them on.
  ColumnView keys;
  Word position = 0;
  Word first_run_row = 0;
  std::uint32_t rows = 0;
};

/// Writes how many rows lie before `begin`, and how many before `end`, for each run in turn.
void find_cuts(const RunToCut* runs, std::uint32_t count, const GpuCut& begin, const GpuCut& end,
               std::uint32_t* rows_before, GpuLaunch where);

/// A record for each key of a list with no gaps. `schema` is in device memory.
void write_records(const DeviceKeys& keys, const ColumnType* schema, std::uint32_t columns,
                   const NewCells& to, GpuLaunch where);
/// The run's key for each of those.
void write_buckets(const ColumnView& records, const void* secret, const NewCells& to,
                   GpuLaunch where);

/// A run's second column, each of whose cells holds any number of records.
struct RecordCells {
  ColumnView cells;
  std::uint32_t rows = 0;
  Word state_bytes = 0;
};

void count_records(const RecordCells& records, Word* counts, GpuLaunch where);
/// With those counts summed to `offsets`: notes where each record's key lies in the column's data,
/// and makes a prefix of its order_of_hash().
void list_records(const RecordCells& records, const Word* offsets, const void* secret, Extent* keys,
                  PrefixedRow* prefixed, GpuLaunch where);

/// Listed records, and their order.
struct SortedRecords {
  ColumnView keys;
  const std::uint32_t* order = nullptr;
  std::uint32_t count = 0;
  Word state_bytes = 0;
};

/// Writes 1 for the last record of each key, and 0 for the others.
void mark_last_records(const SortedRecords& records, Word* marks, GpuLaunch where);
/// With those marks summed to `slots`: logs each record's state for its key's slot, and notes one
/// record for each slot.
void log_records(const SortedRecords& records, const Word* slots, const GpuLog& log,
                 std::uint32_t* record_of_slot, GpuLaunch where);

}  // namespace yoke::detail
