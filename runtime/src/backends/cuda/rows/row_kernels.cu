#include "backends/cuda/rows/cells.hpp"
#include "backends/cuda/rows/row_kernels.hpp"

namespace yoke::detail {
namespace {

/// A blank has no address.
__device__ __forceinline__ Cell picked_cell(const PickedCells& from, std::uint32_t index) {
  const std::uint32_t row = from.rows != nullptr ? from.rows[index] : index;
  if (row == no_row) return {nullptr, 0};
  if (from.slices == nullptr) return cell_of(from.only, row);
  const std::uint32_t slice =
      first_not(from.slice_count, [&](std::uint32_t it) { return from.slices[it].end <= row; });
  return cell_of(from.slices[slice].cells, slice > 0 ? row - from.slices[slice - 1].end : row);
}

__device__ __forceinline__ const unsigned char* address_of(const PickedCells& from, Word index) {
  return from.addresses != nullptr ? from.addresses[index]
                                   : picked_cell(from, static_cast<std::uint32_t>(index)).first;
}

/// A thread to each `Piece` of a cell, so that stores coalesce, and the loads of wide cells too.
template <class Piece>
__global__ void __launch_bounds__(block_threads)
    copy_pieces(PickedCells from, Word pieces_per_cell, Piece* to) {
  for (Word i = grid_thread(); i < from.count * pieces_per_cell; i += grid_threads()) {
    const Word index = i / pieces_per_cell;
    const auto* const cell = reinterpret_cast<const Piece*>(address_of(from, index));
    to[i] = cell != nullptr ? cell[i - index * pieces_per_cell] : Piece{};
  }
}

/// A thread to each word of the output, for cells that lie anywhere.
__global__ void __launch_bounds__(block_threads)
    copy_unaligned(PickedCells from, Word row_bytes, Word* to) {
  for (Word i = grid_thread(); i * sizeof(Word) < from.count * row_bytes; i += grid_threads()) {
    Word index = i * sizeof(Word) / row_bytes;
    Word at = i * sizeof(Word) - index * row_bytes;
    Word word = 0;
    YOKE_DO_NOT_UNROLL
    for (Word filled = 0; filled < sizeof(Word) && index < from.count; ++index, at = 0) {
      const Word left = row_bytes - at;
      const Word count = left < sizeof(Word) - filled ? left : sizeof(Word) - filled;
      if (const unsigned char* const cell = address_of(from, index))
        word |= load_padded_word(cell + at, static_cast<unsigned>(count)) << 8 * filled;
      filled += count;
    }
    to[i] = word;
  }
}

__global__ void __launch_bounds__(block_threads)
    note_cells(PickedCells from, const unsigned char** addresses, Word* sizes) {
  for (std::uint32_t i = grid_thread(); i < from.count; i += grid_threads()) {
    const Cell cell = picked_cell(from, i);
    addresses[i] = cell.first;
    if (sizes != nullptr) sizes[i] = cell.bytes;
  }
}

__global__ void __launch_bounds__(block_threads)
    find_other_size(const Word* offsets, std::uint32_t rows, Word* differ) {
  for (std::uint32_t row = grid_thread(); row < rows; row += grid_threads()) {
    if (offsets[row + 1] - offsets[row] == offsets[1]) continue;
    if (load_relaxed(differ) == 0) store_relaxed(differ, Word{1});
    return;
  }
}

/// A thread to each 16 bytes of the output, so that the work is even however the sizes are skewed.
__global__ void __launch_bounds__(block_threads)
    copy_bytes(const unsigned char* const* addresses, const Word* offsets, std::uint32_t rows,
               uint4* to, Extent* extents) {
  const Word bytes = offsets[rows];
  for (Word unit = grid_thread(); unit * sizeof(uint4) < bytes; unit += grid_threads()) {
    Word at = unit * sizeof(uint4);
    std::uint32_t row = row_with(at, offsets, rows);
    // Returns the next eight bytes, which it takes from each cell in one piece.
    const auto next_word = [&] {
      Word word = 0;
      YOKE_DO_NOT_UNROLL
      for (Word filled = 0; filled < sizeof(Word) && at < bytes;) {
        if (offsets[row + 1] <= at)
          row = offsets[row + 2] > at ? row + 1 : row_with(at, offsets, rows);
        const Word left = offsets[row + 1] - at;
        const Word count = left < sizeof(Word) - filled ? left : sizeof(Word) - filled;
        word |= load_padded_word(addresses[row] + (at - offsets[row]), static_cast<unsigned>(count))
                << 8 * filled;
        filled += count;
        at += count;
      }
      return word;
    };
    const Word low = next_word();
    const Word high = next_word();
    to[unit] = make_uint4(static_cast<unsigned>(low), static_cast<unsigned>(low >> 32),
                          static_cast<unsigned>(high), static_cast<unsigned>(high >> 32));
  }
  if (extents == nullptr) return;
  for (std::uint32_t row = grid_thread(); row < rows; row += grid_threads()) {
    extents[row] = {static_cast<std::uint32_t>(offsets[row]),
                    static_cast<std::uint32_t>(offsets[row + 1])};
  }
}

__device__ __forceinline__ Word prefix_of(Cell key) {
  return key.bytes > 0 ? reverse_bytes(key.word_at(0)) : 0;
}

__global__ void __launch_bounds__(block_threads)
    write_words(ColumnView keys, std::uint32_t rows, RowsByWord to) {
  for (std::uint32_t row = grid_thread(); row < rows; row += grid_threads()) {
    to.words[row] = prefix_of(cell_of(keys, row)) >> 8 * (sizeof(Word) - keys.row_bytes);
    to.rows[row] = row;
  }
}

__global__ void __launch_bounds__(block_threads)
    write_prefixes(ColumnView keys, std::uint32_t rows, PrefixedRow* to) {
  for (std::uint32_t row = grid_thread(); row < rows; row += grid_threads())
    to[row] = {prefix_of(cell_of(keys, row)), row};
}

__global__ void __launch_bounds__(block_threads)
    write_rows(const PrefixedRow* from, std::uint32_t rows, std::uint32_t* to) {
  for (std::uint32_t i = grid_thread(); i < rows; i += grid_threads()) to[i] = from[i].row;
}

template <class Piece>
void copy_as(const PickedCells& from, Word row_bytes, std::byte* to, GpuLaunch where) {
  launch(copy_pieces<Piece>, where.config(), from, row_bytes / sizeof(Piece),
         reinterpret_cast<Piece*>(to));
}

}  // namespace

void copy_even_cells(const PickedCells& from, Word row_bytes, Word alignment, std::byte* to,
                     GpuLaunch where) {
  if (alignment < 4)
    return launch(copy_unaligned, where.config(), from, row_bytes, reinterpret_cast<Word*>(to));
  const auto copy = alignment >= 16  ? copy_as<uint4>
                    : alignment == 8 ? copy_as<Word>
                                     : copy_as<std::uint32_t>;
  copy(from, row_bytes, to, where);
}

void locate_cells(const PickedCells& from, const unsigned char** addresses, Word* sizes,
                  GpuLaunch where) {
  launch(note_cells, where.config(), from, addresses, sizes);
}

void compare_sizes(const Word* offsets, std::uint32_t rows, Word* differ, GpuLaunch where) {
  launch(find_other_size, where.config(), offsets, rows, differ);
}

void copy_located_cells(const unsigned char* const* addresses, const Word* offsets,
                        std::uint32_t rows, std::byte* to, Extent* extents, GpuLaunch where) {
  launch(copy_bytes, where.config(), addresses, offsets, rows, reinterpret_cast<uint4*>(to),
         extents);
}

void make_words(const ColumnView& keys, std::uint32_t rows, const RowsByWord& to, GpuLaunch where) {
  launch(write_words, where.config(), keys, rows, to);
}

void make_prefixes(const ColumnView& keys, std::uint32_t rows, PrefixedRow* to, GpuLaunch where) {
  launch(write_prefixes, where.config(), keys, rows, to);
}

void drop_prefixes(const PrefixedRow* from, std::uint32_t rows, std::uint32_t* to,
                   GpuLaunch where) {
  launch(write_rows, where.config(), from, rows, to);
}

}  // namespace yoke::detail
