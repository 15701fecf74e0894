#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include <yoke/detail/data/hash_short.hpp>
#include <yoke/detail/job/job_type.hpp>

namespace yoke::detail {

/// A key as one string of bytes. Its columns follow one another, and each span but a last one has
/// its length in bytes before it, as 32 bits.
using KeyBytes = Span<std::byte>;

inline void append_key_column(Buffer& key, const void* column, std::size_t bytes,
                              bool with_length) {
  const auto length = static_cast<std::uint32_t>(bytes);
  if (with_length) key.append(&length, sizeof length);
  key.append(column, bytes);
}

class DistinctCounter;

/// The hash table that one CPU thread reduces into: open addressing, with each state beside its
/// key. Keys are staged and then found a few hundred at a time, so that their cache misses overlap.
///
/// A table that outgrows the cache while few keys repeat would save nothing. It then *passes* keys:
/// each takes the next slot with no search, and the slots are drained whenever they are full.
class KeyTable {
 public:
  static constexpr std::size_t most_staged = 256;
  static constexpr std::size_t most_inline_bytes = 15;

  explicit KeyTable(const ReducerOps& reducer, std::size_t expected_keys = 0);
  KeyTable(const KeyTable&) = delete;
  KeyTable& operator=(const KeyTable&) = delete;
  ~KeyTable();

  /// From now on, resolve() calls `drain` and then forgets every key, where it would otherwise grow
  /// to more than about `most_bytes`. `drain` returns whether some key had many of the entries.
  void limit(std::size_t most_bytes, std::function<bool()> drain) {
    most_bytes_ = most_bytes;
    drain_ = std::move(drain);
  }

  /// The top byte of `high` is 0 in an empty slot. For a short key it is the size plus one, and the
  /// rest is the key. For a long key it is `long_tag`, above 24 bits of hash and 32 of size, and
  /// `low` is the key's address.
  struct Slot {
    std::uint64_t low;
    std::uint64_t high;
  };

  /// `overreadable` promises that 16 bytes can be read at the key, whatever its size.
  static Slot short_key(KeyBytes key, bool overreadable) {
    std::array<std::uint64_t, 2> words{};
    if (overreadable) {
      // g++ would otherwise warn of this branch for a string literal, which never takes it.
      const std::byte* first = key.data();
      asm("" : "+r"(first));
      std::memcpy(words.data(), first, sizeof words);
      words[0] &= byte_masks[key.size()][0];
      words[1] &= byte_masks[key.size()][1];
    } else if (!key.empty()) {
      std::memcpy(words.data(), key.data(), key.size());
    }
    return {words[0], words[1] | std::uint64_t{key.size() + 1} << tag_shift};
  }

  /// The state of a short key that lies in its home slot, or null. Null too unless the table fits a
  /// core's cache, where waiting for the slot costs less than staging does.
  void* find_at_home(const Slot& key) {
    if (!is_cached_) return nullptr;
    Slot& home = slot_at(hash_short(key.low, key.high) * salt_ >> home_shift_);
    return ((home.low ^ key.low) | (home.high ^ key.high)) == 0 ? &home + 1 : nullptr;
  }
  /// Counts keys that were found that way.
  void note_found(std::uint64_t keys) { resolved_keys_ += keys; }

  void stage(KeyBytes key, bool overreadable) {
    if (key.size() > most_inline_bytes) return stage_long(key);
    staged_[staged_count_++] = short_key(key, overreadable);
  }
  std::size_t staged_count() const { return staged_count_; }
  /// Whether `most_staged` keys are staged, or fewer that are very long.
  bool must_resolve() const { return staged_count_ >= staging_limit_; }

  /// Finds or inserts the staged keys, and returns their states in the same order. The pointers are
  /// valid until the next call.
  void* const* resolve();

  /// Room to put a key of several columns together.
  Buffer& key_scratch() { return key_scratch_; }

  std::size_t size() const { return size_; }
  /// Those that it holds or, while it passes keys, about how many different ones it has seen.
  std::size_t known_keys() const;

  /// Calls `visit(key, state)` for every entry. Several may have one key, once limit() is called.
  template <class Visit>
  void for_each(Visit visit) const {
    const std::size_t end = passed_keys_ ? size_ : capacity_;
    // Listing the full slots first leaves no branch to mispredict.
    std::array<const Slot*, 256> full;
    for (std::size_t next = 0; next < end;) {
      std::size_t count = 0;
      for (const std::size_t stop = std::min(end, next + full.size()); next < stop; ++next) {
        full[count] = &slot_at(next);
        count += full[count]->high != 0 ? 1U : 0U;
      }
      for (std::size_t i = 0; i < count; ++i)
        visit(key_of(*full[i]), static_cast<const void*>(full[i] + 1));
    }
  }

 private:
  static constexpr int tag_shift = 56;
  static constexpr std::uint64_t long_tag = 0xff;

  static constexpr auto byte_masks = [] {
    std::array<std::array<std::uint64_t, 2>, most_inline_bytes + 1> masks{};
    for (std::size_t size = 0; size < masks.size(); ++size) {
      for (std::size_t i = 0; i < size; ++i) masks[size][i / 8] |= std::uint64_t{0xff} << i % 8 * 8;
    }
    return masks;
  }();

  static bool is_long(const Slot& slot) { return slot.high >> tag_shift == long_tag; }
  static KeyBytes key_of(const Slot& slot) {
    if (!is_long(slot)) {
      return {reinterpret_cast<const std::byte*>(&slot), (slot.high >> tag_shift) - 1};
    }
    return {load_bytes<const std::byte*>(&slot.low), static_cast<std::uint32_t>(slot.high)};
  }
  const Slot& slot_at(std::size_t index) const {
    return *reinterpret_cast<const Slot*>(slots_.data() + index * slot_bytes_);
  }
  Slot& slot_at(std::size_t index) {
    return *reinterpret_cast<Slot*>(slots_.data() + index * slot_bytes_);
  }

  void stage_long(KeyBytes key);
  void find_staged(std::size_t count);
  void pass_staged(std::size_t count);
  bool drain();
  Slot& find_long(const Slot& staged, std::size_t index);
  void claim(Slot& slot, const Slot& key);
  std::uint64_t keep_long_key(KeyBytes key);
  void make_room(std::size_t more_keys);
  void rebuild(std::size_t capacity);

  const ReducerOps* reducer_;
  std::size_t slot_bytes_;
  Buffer slots_;
  std::size_t capacity_ = 0;
  /// A key's home slot is its hash times `salt_`, shifted right by `home_shift_`. Each table has
  /// its own salt: keys that came in another table's order would otherwise pile up as it grew.
  std::uint64_t salt_;
  int home_shift_ = 0;
  std::size_t size_ = 0;
  std::vector<Buffer> long_keys_;
  std::size_t long_key_room_ = 0;
  std::size_t long_key_bytes_ = 0;
  std::size_t most_bytes_ = std::numeric_limits<std::size_t>::max();
  std::function<bool()> drain_;
  /// A slot whose state is the identity.
  Buffer fresh_slot_;
  /// Since the table began, or began to pass keys.
  std::uint64_t resolved_keys_ = 0;
  /// Null unless it passes keys.
  std::unique_ptr<DistinctCounter> passed_keys_;
  bool may_pass_keys_ = true;
  bool is_cached_ = false;

  /// In a staged long key, `low` is an offset into `staged_long_bytes_`.
  std::array<Slot, most_staged> staged_{};
  std::array<std::uint64_t, most_staged> hashes_{};
  std::array<void*, most_staged> resolved_{};
  std::size_t staged_count_ = 0;
  std::size_t staging_limit_ = most_staged;
  Buffer staged_long_bytes_;
  Buffer key_scratch_;
};

}  // namespace yoke::detail
