#pragma once

// The kernel that writes a new column, whose cells may differ in size.

#include <yoke/cuda/intrinsics.hpp>

namespace yoke::detail {

/// `Cells` has `bytes(row)`, and `write(row, to)`, which writes so many.
template <class Cells>
__global__ void __launch_bounds__(block_threads) write_cells(Cells cells, NewCells to) {
  for (std::uint32_t row = grid_thread(); row < to.rows; row += grid_threads()) {
    if (to.data == nullptr) {
      to.offsets[row] = cells.bytes(row);
    } else if (to.extents == nullptr) {
      cells.write(row, to.data + row * to.row_bytes);
    } else {
      const Extent extent{static_cast<std::uint32_t>(to.offsets[row]),
                          static_cast<std::uint32_t>(to.offsets[row + 1])};
      to.extents[row] = extent;
      cells.write(row, to.data + extent.begin);
    }
  }
}

}  // namespace yoke::detail
