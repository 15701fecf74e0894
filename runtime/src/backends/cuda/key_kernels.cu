#include <yoke/cuda/warp_counter.hpp>

#include "backends/cuda/key_kernels.hpp"

namespace yoke::detail {
namespace {

/// `key` points to the word with its hash and size, which is counted.
__device__ Word words_of(const Word* key) { return (key[0] & 0xffffffff) + 1; }

__global__ void __launch_bounds__(block_threads)
    copy_keys(DeviceKeys from, KeyCount* cursor, DeviceKeys to) {
  for (Word index = grid_thread(); index < from.slot_count; index += grid_threads()) {
    if (from.slots[index] == 0) continue;
    const Word* key = from.arena + GpuTable::place_of(from.slots[index]) - 1;
    const Word words = words_of(key);

    const Word entry = increment_by_warp(&cursor->keys);
    const Word begin = add_by_warp(&cursor->words, words);
    if (to.slots == nullptr) continue;
    to.slots[entry] = begin + 1;
    for (Word i = 0; i < words; ++i) to.arena[begin + i] = key[i];
    std::memcpy(to.states + entry * from.state_bytes, from.states + index * from.state_bytes,
                from.state_bytes);
  }
}

}  // namespace

void pack_keys(const DeviceKeys& from, KeyCount* cursor, const DeviceKeys& to, GpuLaunch where) {
  launch(copy_keys, where.config(), from, cursor, to);
}

}  // namespace yoke::detail
