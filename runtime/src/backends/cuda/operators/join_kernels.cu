#include "backends/cuda/operators/join_kernels.hpp"
#include "backends/cuda/rows/cells.hpp"
#include "backends/cuda/rows/row_kernels.hpp"

namespace yoke::detail {
namespace {

struct KeyOfRow {
  KeyColumns columns;
  std::uint32_t row;
};

/// What the hash table calls for a key.
template <class Take>
__device__ __forceinline__ void for_each_key_word(const KeyOfRow& key, Take& take) {
  for (const KeyColumn& column : key.columns) {
    const Cell cell = cell_of(column.cells, key.row);
    if (column.is_span) take(cell.bytes);
    YOKE_DO_NOT_UNROLL
    for (Word at = 0; at < cell.bytes; at += sizeof(Word)) take(cell.word_at(at));
  }
}

/// Has room for every row's key, and counts nothing. Keys of one size need no atomic for a place.
struct ArenaByRow {
  std::uint32_t row;
  bool has_spans;

  __device__ __forceinline__ Word take(const GpuTable& table, Word words) const {
    return has_spans ? SharedArena::take(table, words) : row * words;
  }
  __device__ __forceinline__ static void note_key(const GpuTable&, Word) {}
};

__global__ void __launch_bounds__(block_threads)
    insert_rows(KeyColumns keys, std::uint32_t rows, GpuTable table, RowsByWord to, Word* is_full) {
  bool has_spans = false;
  for (const KeyColumn& column : keys) has_spans |= column.is_span;
  for (std::uint32_t row = grid_thread(); row < rows; row += grid_threads()) {
    const std::uint32_t slot =
        find_or_insert(table, KeyOfRow{keys, row}, ArenaByRow{row, has_spans});
    if (slot == no_slot) store_relaxed(is_full, Word{1});
    to.words[row] = slot;
    to.rows[row] = row;
  }
}

__global__ void __launch_bounds__(block_threads)
    find_slot_ends(const Word* slots, std::uint32_t rows, Extent* rows_by_slot) {
  for (std::uint32_t i = grid_thread(); i < rows; i += grid_threads()) {
    const Word slot = slots[i];
    if (i == 0 || slots[i - 1] != slot) rows_by_slot[slot].begin = i;
    if (i + 1 == rows || slots[i + 1] != slot) rows_by_slot[slot].end = i + 1;
  }
}

__global__ void __launch_bounds__(block_threads)
    find_matches(JoinIndex index, KeyColumns keys, Word unmatched_pairs, Probes probes) {
  for (std::uint32_t i = grid_thread(); i < probes.count; i += grid_threads()) {
    const std::uint32_t slot = find_slot(index.table, KeyOfRow{keys, i});
    const Extent matches = slot != no_slot ? index.rows_by_slot[slot] : Extent{no_row, no_row};
    probes.first_matches[i] = matches.begin;
    probes.pairs[i] = slot != no_slot ? matches.end - matches.begin : unmatched_pairs;
  }
}

/// A thread to each pair, so that the work is even however many matches a row has.
__global__ void __launch_bounds__(block_threads)
    write_pairs(JoinIndex index, Probes probes, Word first, std::uint32_t count, RowPairArrays to) {
  for (std::uint32_t i = grid_thread(); i < count; i += grid_threads()) {
    const std::uint32_t probe = row_with(first + i, probes.pairs, probes.count);
    const std::uint32_t match = probes.first_matches[probe];
    to.probing[i] = probe;
    to.indexed[i] =
        match != no_row ? index.rows[match + (first + i - probes.pairs[probe])] : no_row;
    to.matched[i] = match != no_row;
  }
}

}  // namespace

void insert_keys(KeyColumns keys, std::uint32_t rows, const GpuTable& table, const RowsByWord& to,
                 Word* is_full, GpuLaunch where) {
  launch(insert_rows, where.config(), keys, rows, table, to, is_full);
}

void note_rows_by_slot(const Word* slots, std::uint32_t rows, Extent* rows_by_slot,
                       GpuLaunch where) {
  launch(find_slot_ends, where.config(), slots, rows, rows_by_slot);
}

void look_up(const JoinIndex& index, KeyColumns keys, bool keeps_unmatched, const Probes& probes,
             GpuLaunch where) {
  launch(find_matches, where.config(), index, keys, Word{keeps_unmatched ? 1U : 0U}, probes);
}

void list_pairs(const JoinIndex& index, const Probes& probes, Word first, std::uint32_t count,
                const RowPairArrays& to, GpuLaunch where) {
  launch(write_pairs, where.config(), index, probes, first, count, to);
}

}  // namespace yoke::detail
