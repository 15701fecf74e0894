#include "backends/cuda/key_list.hpp"

#include <algorithm>
#include <bit>

#include <yoke/detail/cpu/key_table.hpp>

#include "job/segment_writer.hpp"

namespace yoke::detail {
namespace {

/// Reads a key as for_each_key_word() wrote it, into KeyBytes.
void pack_key(const Word* words, const Schema& schema, Buffer& key) {
  key.resize(0);
  for (std::size_t column = 0; column < schema.size(); ++column) {
    const std::size_t bytes = schema[column].is_span ? *words++ : schema[column].element_bytes;
    append_key_column(key, words, bytes, schema[column].is_span && column + 1 < schema.size());
    words += (bytes + sizeof(Word) - 1) / sizeof(Word);
  }
}

/// Sets `live`. Works on the control stream, and waits for it.
DeviceKeys counted(Gpu& gpu, DeviceKeys keys) {
  DeviceBuffer count;
  gpu.control.zero(count.reserve<KeyCount>(gpu.memory, 1), sizeof(KeyCount));
  pack_keys(keys, count.as<KeyCount>(), {},
            Gpu::grid(keys.slot_count, gpu.resident_blocks(), gpu.control));
  keys.live = load_bytes<KeyCount>(gpu.download(count.as<KeyCount>(), sizeof(KeyCount)).data());
  return keys;
}

/// Leaves `live` as it is.
DeviceKeys in_slots(DeviceKeys keys, Word first, Word count) {
  keys.slots += first;
  keys.states += first * keys.state_bytes;
  keys.slot_count = std::min(count, keys.slot_count - first);
  return keys;
}

}  // namespace

KeyList::KeyList(Gpu& gpu, KeyCount size, std::uint64_t state_bytes)
    : keys_{slots_.reserve<Word>(gpu.memory, size.keys),
            arena_.reserve<Word>(gpu.memory, size.words),
            states_.reserve(gpu.memory, size.keys * state_bytes),
            size.keys,
            size.words,
            state_bytes,
            size} {}

KeyList KeyList::copy_of(Gpu& gpu, const DeviceKeys& keys) {
  KeyList list(gpu, keys.live, keys.state_bytes);
  DeviceBuffer cursor;
  gpu.control.zero(cursor.reserve<KeyCount>(gpu.memory, 1), sizeof(KeyCount));
  pack_keys(keys, cursor.as<KeyCount>(), list.keys(),
            Gpu::grid(keys.slot_count, gpu.resident_blocks(), gpu.control));
  gpu.control.wait();
  return list;
}

GpuTable table_view(Word* slots, Word slot_count, Word* arena, Word arena_words,
                    TableCounters* counters) {
  return {slots,
          arena,
          counters,
          arena_words,
          static_cast<std::uint32_t>(slot_count - 1),
          static_cast<std::uint32_t>(std::countl_zero(slot_count) + 1)};
}

void enqueue_clear(const GpuTable& table, const Stream& stream) {
  stream.zero(table.slots, (Word{table.slot_mask} + 1) * sizeof(Word));
  stream.fill(table.arena, GpuTable::unwritten_byte, table.arena_capacity * sizeof(Word));
  stream.zero(table.counters, sizeof(TableCounters));
}

DeviceKeys keys_of(Gpu& gpu, const GpuTable& table, std::byte* states, std::uint64_t state_bytes) {
  const auto counters =
      load_bytes<TableCounters>(gpu.download(table.counters, sizeof(TableCounters)).data());
  return {table.slots,
          table.arena,
          states,
          Word{table.slot_mask} + 1,
          std::min(counters.arena_words, table.arena_capacity),
          state_bytes,
          {counters.keys, counters.live_words}};
}

DownloadedKeys::DownloadedKeys(Gpu& gpu, const DeviceKeys& keys)
    : slots_(gpu.download(keys.slots, keys.slot_count * sizeof(Word))),
      states_(gpu.download(keys.states, keys.slot_count * keys.state_bytes)),
      arena_(gpu.download(keys.arena, keys.arena_words * sizeof(Word))) {}

void DownloadedKeys::add_as_runs(const Stage& stage, SegmentOutput& output) const {
  const std::size_t state_bytes = stage.type.reducer.state_bytes;
  SegmentWriter(stage, output).keep_keys([&](auto visit) {
    Buffer key;
    for (std::size_t index = 0; index < slots_.size() / sizeof(Word); ++index) {
      const Word slot = slots_.as<Word>()[index];
      if (slot == 0) continue;
      pack_key(arena_.as<Word>() + GpuTable::place_of(slot), stage.type.key, key);
      visit(KeyBytes(key.data(), key.size()), states_.data() + index * state_bytes);
    }
  });
}

bool is_downloaded_whole(const DeviceKeys& keys, const Stage& stage) {
  return (keys.slot_count + keys.arena_words) * sizeof(Word) + keys.slot_count * keys.state_bytes <=
         stage.download_bytes();
}

DeviceKeys take_in_pieces(Gpu& gpu, const DeviceKeys& keys, std::uint64_t most_bytes,
                          const std::function<void(const DeviceKeys&)>& take) {
  constexpr Word least_slots = 256;
  Word slots = keys.slot_count / (keys.packed_bytes() / most_bytes + 1) + 1;
  Word first = 0;
  while (first < keys.slot_count) {
    try {
      // A slot's key may lie anywhere in the arena, so each piece is packed first.
      const DeviceKeys piece = counted(gpu, in_slots(keys, first, slots));
      if (piece.live.keys > 0) take(KeyList::copy_of(gpu, piece).keys());
      first += piece.slot_count;
    } catch (const OutOfDeviceMemory&) {
      slots /= 2;
      if (slots < least_slots) break;
    }
  }
  return in_slots(keys, first, keys.slot_count);
}

void download_keys(Gpu& gpu, const DeviceKeys& keys, const Stage& stage, SegmentOutput& output) {
  if (keys.live.keys == 0) return;
  const auto download = [&](const DeviceKeys& some) {
    if (some.slot_count > 0) DownloadedKeys(gpu, some).add_as_runs(stage, output);
  };
  download(is_downloaded_whole(keys, stage)
               ? keys
               : take_in_pieces(gpu, keys, stage.download_bytes(), download));
}

}  // namespace yoke::detail
