// On Hopper, CUB 3.0's merge sort starts each kernel before the last has ended, and reads that
// one's partitions too soon (NVIDIA/cccl issue 5297). This turns such launches off.
#if defined(__CUDACC__)
#include <cub/version.cuh>
#if CUB_VERSION / 100 == 3000
#include <cuda/std/__cccl/cuda_capabilities.h>
#undef _CCCL_HAS_PDL
#define _CCCL_HAS_PDL 0
#endif
#endif

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "backends/cuda/rows/cells.hpp"
#include "backends/cuda/rows/primitives.hpp"

namespace yoke::detail {
namespace {

/// Inlined in each of CUB's unrolled merges, this would spill registers.
[[gnu::noinline]] __device__ bool breaks_tie(const std::byte* data, const Extent* extents,
                                             std::uint32_t row_bytes, std::uint32_t left,
                                             std::uint32_t right) {
  const ColumnView keys{data, extents, row_bytes};
  const int order = compare_cells(cell_of(keys, left), cell_of(keys, right));
  return order != 0 ? order < 0 : left < right;
}

struct ByPrefixAndKey {
  ColumnView keys;
  std::uint32_t count;

  __device__ bool operator()(const PrefixedRow& left, const PrefixedRow& right) const {
    if (left.prefix != right.prefix) return left.prefix < right.prefix;
    // Some versions of CUB also compare what lies past the end of a last tile, and drop the answer.
    if (left.row >= count || right.row >= count) return false;
    return breaks_tie(keys.data, keys.extents, static_cast<std::uint32_t>(keys.row_bytes), left.row,
                      right.row);
  }
};

}  // namespace

void exclusive_sum(CubStorage& storage, Word* values, std::uint32_t count) {
  check_launch(cub::DeviceScan::ExclusiveSum(storage.data, storage.bytes, values, values, count,
                                             storage.stream),
               "adding up");
}

void radix_sort(CubStorage& storage, RowsByWord& arrays, std::uint32_t count, int bits) {
  cub::DoubleBuffer<Word> words(arrays.words, arrays.spare_words);
  cub::DoubleBuffer<std::uint32_t> rows(arrays.rows, arrays.spare_rows);
  check_launch(cub::DeviceRadixSort::SortPairs(storage.data, storage.bytes, words, rows, count, 0,
                                               bits, storage.stream),
               "sorting");
  arrays = {words.Current(), words.Alternate(), rows.Current(), rows.Alternate()};
}

void merge_sort(CubStorage& storage, PrefixedRow* rows, std::uint32_t count,
                const ColumnView& keys) {
  check_launch(cub::DeviceMergeSort::SortKeys(storage.data, storage.bytes, rows, count,
                                              ByPrefixAndKey{keys, count}, storage.stream),
               "sorting");
}

}  // namespace yoke::detail
