#pragma once

// The concurrent hash table that a GPU finds keys in.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <yoke/cuda/warp_counter.hpp>

namespace yoke::detail {

/// One to eight bytes of any alignment, padded with zeros. It takes one load, or two.
__device__ __forceinline__ Word load_padded_word(const unsigned char* first, unsigned count) {
  constexpr unsigned word_bytes = sizeof(Word);
  const auto in_first_word =
      static_cast<unsigned>(word_bytes - reinterpret_cast<std::uintptr_t>(first) % word_bytes);
  Word word = load_within_word(first, count < in_first_word ? count : in_first_word);
  if (count > in_first_word) {
    word &= ~(~Word{0} << 8 * in_first_word);
    word |= load_within_word(first + in_first_word, count - in_first_word) << 8 * in_first_word;
  }
  return word & ~Word{0} >> 8 * (word_bytes - count);
}

template <class Take>
struct KeyWords {
  Take& take;

  __device__ __forceinline__ static unsigned bytes_in_word(std::size_t left) {
    return static_cast<unsigned>(left < sizeof(Word) ? left : sizeof(Word));
  }

  template <class T>
  __device__ __forceinline__ void operator()(std::size_t, const T& part) const {
    if constexpr (is_span<T>) {
      const std::size_t size = part.size() * sizeof(typename T::value_type);
      const auto* first = reinterpret_cast<const unsigned char*>(part.data());
      take(Word{size});
      YOKE_DO_NOT_UNROLL
      for (std::size_t at = 0; at < size; at += sizeof(Word)) {
        take(load_padded_word(first + at, bytes_in_word(size - at)));
      }
    } else {
      Word words[(sizeof(T) + sizeof(Word) - 1) / sizeof(Word)] = {};
      std::memcpy(words, &part, sizeof(T));
      for (const Word word : words) take(word);
    }
  }
};

/// Gives `take` each column of `key` in 64-bit words, the last padded with zeros. A span's size in
/// bytes comes before it, so two keys differ before the shorter one ends.
template <class Key, class Take>
__device__ __forceinline__ void for_each_key_word(const Key& key, Take& take) {
  const KeyWords<Take> visitor{take};
  visit_columns<0>(key, visitor);
}

struct KeyHasher {
  Word hash = 0x243f6a8885a308d3;
  Word words = 0;

  __device__ __forceinline__ void operator()(Word word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
    ++words;
  }

  /// These two are for a whole key.
  __device__ __forceinline__ Word mixed() const { return hash * 0xd6e8feb86659fd93; }
  __device__ __forceinline__ Word tag() const { return hash << GpuTable::place_bits; }
};

struct KeyWriter {
  Word* next;
  __device__ __forceinline__ void operator()(Word word) { store_relaxed(next++, word); }
};

/// Compares with the key whose place was seen in `slot`, by a load that ordered nothing.
///
/// An arena word is written once, so any value but the unwritten one is final. Only that value
/// needs the slot to be acquired, which invalidates the multiprocessor's L1. A key of an earlier
/// launch shows it only if the key itself has such a word.
struct KeyComparer {
  const Word* slot;
  const Word* next;
  bool equal = true;

  __device__ __forceinline__ void operator()(Word word) {
    if (!equal) return;
    Word stored = load_relaxed(next);
    if (stored == GpuTable::unwritten_word) {
      load_acquire(slot);
      stored = load_relaxed(next);
    }
    equal = stored == word;
    ++next;
  }
};

inline constexpr std::uint32_t no_slot = 0xffffffffU;

/// Whether the slot at `index`, which was seen to hold `slot`, is that of `key`.
template <class Key>
__device__ __forceinline__ bool holds_key(const GpuTable& table, std::uint32_t index, Word slot,
                                          Word tag, const Key& key) {
  const Word place = GpuTable::place_of(slot);
  if (slot - place != tag) return false;
  KeyComparer comparer{&table.slots[index], table.arena + place};
  for_each_key_word(key, comparer);
  return comparer.equal;
}

/// Returns the slot of `key`, or no_slot. The table has an empty slot, and no longer changes.
template <class Key>
__device__ std::uint32_t find_slot(const GpuTable& table, const Key& key) {
  KeyHasher hasher;
  for_each_key_word(key, hasher);
  for (auto index = static_cast<std::uint32_t>(hasher.mixed() >> table.home_shift);;
       index = (index + 1) & table.slot_mask) {
    const Word slot = table.slots[index];
    if (slot == 0) return no_slot;
    if (holds_key(table, index, slot, hasher.tag(), key)) return index;
  }
}

/// Hands out the arena in order, and counts the keys.
struct SharedArena {
  /// Where `words` words may go.
  __device__ __forceinline__ static Word take(const GpuTable& table, Word words) {
    return add_by_warp(&table.counters->arena_words, words);
  }
  __device__ __forceinline__ static void note_key(const GpuTable& table, Word words) {
    increment_by_warp(&table.counters->keys);
    add_by_warp(&table.counters->live_words, words);
  }
};

/// Returns the slot of `key`, or no_slot if the table is too full to take it.
///
/// A new key is written to the arena first, and one compare-and-swap of its place then claims the
/// slot. So whoever sees a slot can read its whole key, and no thread waits for another.
template <class Key, class Arena = SharedArena>
__device__ std::uint32_t find_or_insert(const GpuTable& table, const Key& key, Arena arena = {}) {
  constexpr std::uint32_t most_probes = 128;

  KeyHasher hasher;
  for_each_key_word(key, hasher);
  const Word hash = hasher.mixed();
  const Word tag = hasher.tag();

  Word own_place = 0;
  auto index = static_cast<std::uint32_t>(hash >> table.home_shift);
  for (std::uint32_t probe = 0; probe < most_probes; ++probe) {
    Word slot = load_relaxed(&table.slots[index]);
    if (slot == 0) {
      if (own_place == 0) {
        own_place = arena.take(table, hasher.words + 1) + 1;
        if (own_place + hasher.words > table.arena_capacity) return no_slot;
        table.arena[own_place - 1] = hash >> 32 << 32 | hasher.words;
        KeyWriter writer{table.arena + own_place};
        for_each_key_word(key, writer);
      }
      slot = compare_and_swap_release(&table.slots[index], Word{0}, tag | own_place);
      if (slot == 0) {
        arena.note_key(table, hasher.words + 1);
        return index;
      }
    }
    if (holds_key(table, index, slot, tag, key)) return index;
    index = (index + 1) & table.slot_mask;
  }
  return no_slot;
}

}  // namespace yoke::detail
