#pragma once

// Calls a sort's key function on a GPU.

#include <yoke/cuda/cell_kernel.hpp>
#include <yoke/detail/job/sort_keys.hpp>

namespace yoke::detail {

/// In a __device__ function, a key function that lacks YOKE_HD is a compile error.
template <class Function, class Item>
__device__ decltype(auto) key_on_gpu(const Function& function, const Item& item) {
  return function(item);
}
template <class Function, class Item>
__device__ auto key_on_gpu(const Reversed<Function>& reversed, const Item& item) {
  using Key = std::remove_cvref_t<decltype(reversed.function(item))>;
  return Descending<Key>{reversed.function(item)};
}

/// The Cells of write_cells().
template <class Function, class Item>
struct SortKeyCells {
  Function function;
  ColumnView columns[column_count<Item>];

  __device__ Word bytes(std::uint32_t row) const {
    return SortKeyWriter::bytes_of(key_on_gpu(function, item(row)));
  }
  __device__ void write(std::uint32_t row, std::byte* to) const {
    SortKeyWriter::write(key_on_gpu(function, item(row)), to);
  }

  /// A struct is not copied, since a key reads little of it.
  __device__ decltype(auto) item(std::uint32_t row) const {
    if constexpr (is_tuple<Item> || is_span<Item>) {
      return read_item<Item>(columns, row);
    } else {
      return reinterpret_cast<const Item*>(columns[0].data)[row];
    }
  }

  static void enqueue(const void* function, const ColumnView* items, const NewCells& keys,
                      const GpuLaunch& where) {
    SortKeyCells cells{load_bytes<Function>(function), {}};
    for (std::size_t i = 0; i < column_count<Item>; ++i) cells.columns[i] = items[i];
    launch(write_cells<SortKeyCells>, where.config(), cells, keys);
  }
};

}  // namespace yoke::detail
