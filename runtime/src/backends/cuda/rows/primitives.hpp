#pragma once

// All that yoke uses of CUB. As with CUB, a call whose storage has no data only sets its size. Any
// other call only enqueues.

#include <yoke/cuda/kernel_interface.hpp>

namespace yoke::detail {

struct CubStorage {
  void* data = nullptr;
  std::size_t bytes = 0;
  cudaStream_t stream = nullptr;
};

/// Replaces each value with the sum of those before it.
void exclusive_sum(CubStorage& storage, Word* values, std::uint32_t count);

/// Rows, each with a word to be sorted by, and room for as many again.
struct RowsByWord {
  Word* words;
  Word* spare_words;
  std::uint32_t* rows;
  std::uint32_t* spare_rows;
};

/// A stable sort by the lowest `bits` of the words. It may swap the arrays with their spares.
void radix_sort(CubStorage& storage, RowsByWord& arrays, std::uint32_t count, int bits);

struct PrefixedRow {
  /// Settles most comparisons with no look at the key.
  Word prefix;
  std::uint32_t row;
};

/// Sorts by prefix, then by the bytes of the row's cell in `keys`, and then by row.
void merge_sort(CubStorage& storage, PrefixedRow* rows, std::uint32_t count,
                const ColumnView& keys);

}  // namespace yoke::detail
