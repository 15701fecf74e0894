#pragma once

// The kernels that copy and order rows. Each call only enqueues.

#include <yoke/cuda/kernel_interface.hpp>

#include "backends/cuda/rows/primitives.hpp"

namespace yoke::detail {

/// Picks a blank: zeros, or an empty span.
inline constexpr std::uint32_t no_row = 0xffffffffU;

/// One of several stretches of a column, whose rows are numbered on from one to the next.
struct ColumnSlice {
  /// From its first row on.
  ColumnView cells;
  std::uint32_t end = 0;
};

/// Cells to copy, in order.
struct PickedCells {
  /// In device memory. Null if there is at most one, which is then `only`.
  const ColumnSlice* slices = nullptr;
  std::uint32_t slice_count = 0;
  ColumnView only{};
  /// Null for the first `count`.
  const std::uint32_t* rows = nullptr;
  std::uint32_t count = 0;
  /// Null unless locate_cells() has found them.
  const unsigned char* const* addresses = nullptr;
};

/// What one thread of copy_even_cells() copies.
constexpr Word piece_bytes(Word alignment) { return alignment < 4 ? sizeof(Word) : alignment; }

/// For cells that all have `row_bytes`. That and their addresses are multiples of `alignment`.
/// `to` is aligned and padded to 16 bytes.
void copy_even_cells(const PickedCells& from, Word row_bytes, Word alignment, std::byte* to,
                     GpuLaunch where);

/// Notes each cell's address, and its size unless `sizes` is null.
void locate_cells(const PickedCells& from, const unsigned char** addresses, Word* sizes,
                  GpuLaunch where);

/// Sets `*differ` unless the `rows` whose sizes were summed to `offsets` all have one size.
void compare_sizes(const Word* offsets, std::uint32_t rows, Word* differ, GpuLaunch where);

/// `to` is aligned and padded to 16 bytes. `extents` may be null.
void copy_located_cells(const unsigned char* const* addresses, const Word* offsets,
                        std::uint32_t rows, std::byte* to, Extent* extents, GpuLaunch where);

/// Numbers the rows, and makes words that compare as their keys do. All have one size, of 1 to 8.
void make_words(const ColumnView& keys, std::uint32_t rows, const RowsByWord& to, GpuLaunch where);
/// Numbers the rows, and makes prefixes of their keys' first bytes.
void make_prefixes(const ColumnView& keys, std::uint32_t rows, PrefixedRow* to, GpuLaunch where);
void drop_prefixes(const PrefixedRow* from, std::uint32_t rows, std::uint32_t* to, GpuLaunch where);

}  // namespace yoke::detail
