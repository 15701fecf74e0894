#pragma once

// How kernels read the cells of a column, whatever its type.

#include <yoke/cuda/hash_table.hpp>

namespace yoke::detail {

struct Cell {
  const unsigned char* first;
  Word bytes;

  /// The eight bytes from `at` on, with zeros past the end. `at` lies within the cell.
  __device__ __forceinline__ Word word_at(Word at) const {
    const Word left = bytes - at;
    return load_padded_word(first + at, static_cast<unsigned>(left < 8 ? left : 8));
  }
};

__device__ __forceinline__ Cell cell_of(const ColumnView& column, Word row) {
  const auto* const data = reinterpret_cast<const unsigned char*>(column.data);
  if (column.extents == nullptr) return {data + row * column.row_bytes, column.row_bytes};
  const Extent extent = column.extents[row];
  return {data + extent.begin, extent.end - extent.begin};
}

/// nvcc makes two permutes of this.
__device__ __forceinline__ Word reverse_bytes(Word word) {
  word = (word & 0x00ff00ff00ff00ff) << 8 | (word >> 8 & 0x00ff00ff00ff00ff);
  word = (word & 0x0000ffff0000ffff) << 16 | (word >> 16 & 0x0000ffff0000ffff);
  return word << 32 | word >> 32;
}

/// As std::string_view::compare.
__device__ __forceinline__ int compare_cells(Cell left, Cell right) {
  YOKE_DO_NOT_UNROLL
  for (Word at = 0; at < left.bytes && at < right.bytes; at += sizeof(Word)) {
    const Word first = left.word_at(at);
    const Word second = right.word_at(at);
    if (first != second) return reverse_bytes(first) < reverse_bytes(second) ? -1 : 1;
  }
  return left.bytes < right.bytes ? -1 : left.bytes > right.bytes ? 1 : 0;
}

/// The first of `count` numbers of which `is_before` is false.
template <class IsBefore>
__device__ __forceinline__ std::uint32_t first_not(std::uint32_t count, IsBefore is_before) {
  std::uint32_t low = 0;
  while (low < count) {
    const std::uint32_t middle = low + (count - low) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

/// The row that `place` belongs to, where row `i` has the places from `offsets[i]` to the next.
__device__ __forceinline__ std::uint32_t row_with(Word place, const Word* offsets,
                                                  std::uint32_t rows) {
  return first_not(rows, [&](std::uint32_t row) { return offsets[row + 1] <= place; });
}

}  // namespace yoke::detail
