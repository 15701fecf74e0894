#include <yoke/cuda/cell_kernel.hpp>

#include "backends/cuda/operators/key_hash.hpp"
#include "backends/cuda/operators/run_kernels.hpp"

namespace yoke::detail {
namespace {

/// A hash in a run's key, or the size of a span or of a record's key.
using Half = std::uint32_t;

/// To any alignment. Returns the end.
__device__ __forceinline__ std::byte* put_bytes(std::byte* to, const void* from, Word bytes) {
  std::memcpy(to, from, bytes);
  return to + bytes;
}
__device__ __forceinline__ std::byte* put_half(std::byte* to, Word value) {
  const auto half = static_cast<Half>(value);
  return put_bytes(to, &half, sizeof half);
}

__device__ __forceinline__ Cell key_of_record(const unsigned char* record) {
  return {record + sizeof(Half), load_padded_word(record, sizeof(Half))};
}

struct HashedKeyCells {
  KeyColumns keys;
  CellHasher hash;

  __device__ Word bytes(std::uint32_t row) const {
    Word total = sizeof(Half);
    for (const KeyColumn& column : keys)
      total += (column.is_span ? sizeof(Half) : 0) + cell_of(column.cells, row).bytes;
    return total;
  }
  __device__ void write(std::uint32_t row, std::byte* to) const {
    std::byte* const first = to + sizeof(Half);
    std::byte* next = first;
    for (const KeyColumn& column : keys) {
      const Cell cell = cell_of(column.cells, row);
      if (column.is_span) next = put_half(next, cell.bytes);
      next = put_bytes(next, cell.first, cell.bytes);
    }
    put_half(to, hash({reinterpret_cast<unsigned char*>(first), static_cast<Word>(next - first)}));
  }
};

struct RecordsOfKeys {
  DeviceKeys keys;
  const ColumnType* schema;
  std::uint32_t columns;

  /// Calls `take(words, bytes, has_size)` for each column of a key, as for_each_key_word() gave it.
  template <class Take>
  __device__ void for_each_column(std::uint32_t row, Take take) const {
    const Word* words = keys.arena + GpuTable::place_of(keys.slots[row]);
    for (std::uint32_t i = 0; i < columns; ++i) {
      const Word bytes = schema[i].is_span ? *words++ : schema[i].element_bytes;
      take(words, bytes, schema[i].is_span && i + 1 < columns);
      words += (bytes + sizeof(Word) - 1) / sizeof(Word);
    }
  }

  __device__ Word bytes(std::uint32_t row) const {
    Word total = sizeof(Half) + keys.state_bytes;
    for_each_column(row, [&](const Word*, Word size, bool has_size) {
      total += size + (has_size ? sizeof(Half) : 0);
    });
    return total;
  }
  __device__ void write(std::uint32_t row, std::byte* to) const {
    std::byte* const key = to + sizeof(Half);
    std::byte* next = key;
    for_each_column(row, [&](const Word* words, Word size, bool has_size) {
      next = put_bytes(has_size ? put_half(next, size) : next, words, size);
    });
    put_half(to, static_cast<Word>(next - key));
    put_bytes(next, keys.states + row * keys.state_bytes, keys.state_bytes);
  }
};

struct BucketCells {
  ColumnView records;
  CellHasher hash;

  __device__ static Word bytes(std::uint32_t) { return 2; }
  __device__ void write(std::uint32_t row, std::byte* to) const {
    const Word bucket = hash(key_of_record(cell_of(records, row).first)) % bucket_count;
    to[0] = static_cast<std::byte>(bucket >> 8);
    to[1] = static_cast<std::byte>(bucket);
  }
};

/// A cut before a key has the position and the row 0, which no row of that key lies before.
__global__ void __launch_bounds__(block_threads)
    search_runs(const RunToCut* runs, std::uint32_t count, GpuCut begin, GpuCut end,
                std::uint32_t* rows_before) {
  for (std::uint32_t i = grid_thread(); i < 2 * count; i += grid_threads()) {
    const RunToCut run = runs[i / 2];
    const GpuCut cut = i % 2 == 0 ? begin : end;
    const Cell key{static_cast<const unsigned char*>(cut.key), cut.key_bytes};
    const auto lies_before = [&](std::uint32_t row) {
      const int order = compare_cells(cell_of(run.keys, row), key);
      if (order != 0) return order < 0;
      return run.position != cut.position ? run.position < cut.position
                                          : run.first_run_row + row < cut.row;
    };
    rows_before[i] = cut.is_past_all ? run.rows : first_not(run.rows, lies_before);
  }
}

/// Calls `visit(key)` for each record of a cell.
template <class Visit>
__device__ void for_each_record(const RecordCells& records, std::uint32_t row, Visit visit) {
  const Cell cell = cell_of(records.cells, row);
  for (const unsigned char* record = cell.first; record < cell.first + cell.bytes;) {
    const Cell key = key_of_record(record);
    visit(key);
    record = key.first + key.bytes + records.state_bytes;
  }
}

__global__ void __launch_bounds__(block_threads) write_counts(RecordCells records, Word* counts) {
  for (std::uint32_t row = grid_thread(); row < records.rows; row += grid_threads()) {
    Word count = 0;
    for_each_record(records, row, [&](Cell) { ++count; });
    counts[row] = count;
  }
}

__global__ void __launch_bounds__(block_threads)
    write_list(RecordCells records, const Word* offsets, CellHasher hash, Extent* keys,
               PrefixedRow* prefixed) {
  const auto* const data = reinterpret_cast<const unsigned char*>(records.cells.data);
  for (std::uint32_t row = grid_thread(); row < records.rows; row += grid_threads()) {
    auto next = static_cast<std::uint32_t>(offsets[row]);
    for_each_record(records, row, [&](Cell key) {
      const auto begin = static_cast<std::uint32_t>(key.first - data);
      keys[next] = {begin, begin + static_cast<std::uint32_t>(key.bytes)};
      prefixed[next] = {order_of_hash(hash(key)), next};
      ++next;
    });
  }
}

__global__ void __launch_bounds__(block_threads) write_marks(SortedRecords records, Word* marks) {
  for (std::uint32_t i = grid_thread(); i < records.count; i += grid_threads()) {
    const bool repeats =
        i + 1 < records.count && compare_cells(cell_of(records.keys, records.order[i]),
                                               cell_of(records.keys, records.order[i + 1])) == 0;
    marks[i] = repeats ? 0 : 1;
  }
}

__global__ void __launch_bounds__(block_threads)
    write_log(SortedRecords records, const Word* slots, GpuLog log, std::uint32_t* record_of_slot) {
  for (std::uint32_t i = grid_thread(); i < records.count; i += grid_threads()) {
    const Cell key = cell_of(records.keys, records.order[i]);
    log.slots[i] = static_cast<std::uint32_t>(slots[i]);
    put_bytes(log.entries + i * records.state_bytes, key.first + key.bytes, records.state_bytes);
    if (slots[i + 1] != slots[i]) record_of_slot[slots[i]] = records.order[i];
  }
}

}  // namespace

void write_hashed_keys(KeyColumns keys, const void* secret, const NewCells& to, GpuLaunch where) {
  launch(write_cells<HashedKeyCells>, where.config(), HashedKeyCells{keys, CellHasher(secret)}, to);
}

void find_cuts(const RunToCut* runs, std::uint32_t count, const GpuCut& begin, const GpuCut& end,
               std::uint32_t* rows_before, GpuLaunch where) {
  launch(search_runs, where.config(), runs, count, begin, end, rows_before);
}

void write_records(const DeviceKeys& keys, const ColumnType* schema, std::uint32_t columns,
                   const NewCells& to, GpuLaunch where) {
  launch(write_cells<RecordsOfKeys>, where.config(), RecordsOfKeys{keys, schema, columns}, to);
}

void write_buckets(const ColumnView& records, const void* secret, const NewCells& to,
                   GpuLaunch where) {
  launch(write_cells<BucketCells>, where.config(), BucketCells{records, CellHasher(secret)}, to);
}

void count_records(const RecordCells& records, Word* counts, GpuLaunch where) {
  launch(write_counts, where.config(), records, counts);
}

void list_records(const RecordCells& records, const Word* offsets, const void* secret, Extent* keys,
                  PrefixedRow* prefixed, GpuLaunch where) {
  launch(write_list, where.config(), records, offsets, CellHasher(secret), keys, prefixed);
}

void mark_last_records(const SortedRecords& records, Word* marks, GpuLaunch where) {
  launch(write_marks, where.config(), records, marks);
}

void log_records(const SortedRecords& records, const Word* slots, const GpuLog& log,
                 std::uint32_t* record_of_slot, GpuLaunch where) {
  launch(write_log, where.config(), records, slots, log, record_of_slot);
}

}  // namespace yoke::detail
