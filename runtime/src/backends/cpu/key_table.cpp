#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <span>
#include <utility>

#include <unistd.h>

#include <yoke/api/error.hpp>
#include <yoke/detail/cpu/key_table.hpp>

#include "backends/cpu/distinct_counter.hpp"
#include "shuffle/cells.hpp"
#include "shuffle/key_hash.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t least_capacity = 4 * KeyTable::most_staged;
constexpr std::size_t long_key_chunk_bytes = std::size_t{64} << 10;
constexpr std::size_t most_staged_long_bytes = std::size_t{256} << 10;
/// A core has only so many loads in flight, and one more prefetch would make it wait, not probe.
constexpr std::size_t keys_ahead = 64;
/// Up to this size, a table is in a core's own cache.
constexpr std::size_t cached_table_bytes = std::size_t{512} << 10;
/// Such a table is kept this sparse, since each key that is not at home costs a mispredicted
/// branch.
constexpr std::size_t cached_slots_per_key = 8;
/// Below this, a table grows fourfold: moving its keys fewer times is worth the memory.
constexpr std::size_t small_table_bytes = std::size_t{4} << 20;

/// A table of this size or more starts to pass keys if it has seen each fewer times than the first
/// number. It stops once the keys that it has passed have come more often than the second.
constexpr std::size_t least_passing_bytes = std::size_t{1} << 20;
constexpr double few_repeats = 1.5;
constexpr double many_repeats = 2.5;
/// Every drain makes a run, and each run adds a slice to every partition.
constexpr std::size_t passed_at_once_bytes = std::size_t{4} << 20;

std::size_t growth_of(const Buffer& slots) { return slots.size() < small_table_bytes ? 4 : 2; }

std::uint64_t new_salt() {
  static std::atomic<std::uint64_t> tables = 0;
  return hash_short(++tables, static_cast<std::uint64_t>(::getpid())) | 1;
}

}  // namespace

KeyTable::KeyTable(const ReducerOps& reducer, std::size_t expected_keys)
    : reducer_(&reducer), salt_(new_salt()) {
  const std::size_t alignment = std::max(reducer.state_alignment, alignof(Slot));
  slot_bytes_ = (sizeof(Slot) + reducer.state_bytes + alignment - 1) / alignment * alignment;
  reducer.fill_identity(fresh_slot_.extend(slot_bytes_) + sizeof(Slot), 1);
  rebuild(std::max(least_capacity, std::bit_ceil(2 * (expected_keys + most_staged))));
}

KeyTable::~KeyTable() = default;

std::size_t KeyTable::known_keys() const {
  return passed_keys_ ? std::max(size_, static_cast<std::size_t>(passed_keys_->estimate())) : size_;
}

void KeyTable::make_room(std::size_t more_keys) {
  const auto is_crowded = [&] { return 2 * (size_ + more_keys) > capacity_; };
  const auto repeats = [&](double keys) { return static_cast<double>(resolved_keys_) / keys; };
  if (passed_keys_) {
    // One thread must reduce all of a key's entries, so a hot key has to be combined here.
    const bool has_hot_key = drain();
    if (!has_hot_key && repeats(passed_keys_->estimate()) < many_repeats) return;
    passed_keys_.reset();
    slots_.clear();
    return rebuild(std::bit_floor(capacity_));
  }
  if (drain_ && may_pass_keys_ && slots_.size() >= least_passing_bytes &&
      repeats(static_cast<double>(size_)) < few_repeats) {
    drain();
    may_pass_keys_ = false;
    passed_keys_ = std::make_unique<DistinctCounter>();
    resolved_keys_ = 0;
    capacity_ = std::max(capacity_, std::min(passed_at_once_bytes, most_bytes_ / 2) / slot_bytes_);
    slots_.clear();
    return slots_.resize(capacity_ * slot_bytes_);
  }
  // Growing holds the old slots and the new at once.
  const std::size_t growing_bytes = long_key_bytes_ + slots_.size() * (1 + growth_of(slots_));
  if (!is_crowded() || growing_bytes > most_bytes_) {
    drain();
    std::memset(slots_.data(), 0, slots_.size());
  }
  if (is_crowded()) rebuild(capacity_ * growth_of(slots_));
}

/// Leaves the slots as they are.
bool KeyTable::drain() {
  const bool has_hot_key = drain_();
  long_keys_.clear();
  size_ = long_key_room_ = long_key_bytes_ = 0;
  return has_hot_key;
}

void KeyTable::stage_long(KeyBytes key) {
  if (key.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw Error("a key has 4 GiB or more");
  }
  const std::uint64_t key_hash = hash_long(key);
  hashes_[staged_count_] = key_hash;
  staged_[staged_count_++] = {staged_long_bytes_.size(),
                              long_tag << tag_shift | (key_hash & 0xffffff) << 32 | key.size()};
  staged_long_bytes_.append(key.data(), key.size());
  if (staged_long_bytes_.size() >= most_staged_long_bytes) staging_limit_ = 0;
}

void* const* KeyTable::resolve() {
  const std::size_t count = std::exchange(staged_count_, 0);
  staging_limit_ = most_staged;
  const std::size_t most_keys = passed_keys_ ? capacity_ : capacity_ / 2;
  if (size_ + count > most_keys || long_key_bytes_ > most_bytes_ / 2) make_room(count);
  if (!passed_keys_ && cached_slots_per_key * size_ > capacity_ &&
      growth_of(slots_) * slots_.size() <= std::min(cached_table_bytes, most_bytes_ / 2))
    rebuild(growth_of(slots_) * capacity_);
  passed_keys_ ? pass_staged(count) : find_staged(count);
  resolved_keys_ += count;
  is_cached_ = !passed_keys_ && slots_.size() <= cached_table_bytes;
  staged_long_bytes_.clear();
  return resolved_.data();
}

void KeyTable::pass_staged(std::size_t count) {
  const std::size_t slot_bytes = slot_bytes_;
  const std::byte* const fresh_state = fresh_slot_.data() + sizeof(Slot);
  DistinctCounter& distinct = *passed_keys_;
  std::byte* next = slots_.data() + size_ * slot_bytes;
  size_ += count;
  for (std::size_t i = 0; i < count; ++i, next += slot_bytes) {
    Slot key = staged_[i];
    distinct.add(is_long(key) ? hashes_[i] : hash_short(key.low, key.high));
    if (is_long(key))
      key.low = keep_long_key(
          {staged_long_bytes_.data() + key.low, static_cast<std::uint32_t>(key.high)});
    std::memcpy(next, &key, sizeof key);
    copy_cell(next + sizeof key, fresh_state, slot_bytes - sizeof key);
    resolved_[i] = next + sizeof key;
  }
}

void KeyTable::find_staged(std::size_t count) {
  // Locals, because the compiler must assume that a store to a slot changes any member.
  std::byte* const slots = slots_.data();
  const std::size_t slot_bytes = slot_bytes_;
  const std::size_t mask = capacity_ - 1;
  const std::uint64_t salt = salt_;
  const int home_shift = home_shift_;
  // A lookup touches the state, and often the next slot's key.
  const std::size_t reach_bytes = std::min<std::size_t>(slot_bytes + sizeof(Slot) - 1, 64);

  for (std::size_t i = 0; i < count; ++i) {
    if (!is_long(staged_[i])) hashes_[i] = hash_short(staged_[i].low, staged_[i].high);
    hashes_[i] *= salt;
  }
  const auto slot_of = [&](std::size_t i, std::size_t step) -> Slot& {
    return *reinterpret_cast<Slot*>(slots +
                                    (((hashes_[i] >> home_shift) + step) & mask) * slot_bytes);
  };
  const auto prefetch = [&](const Slot& slot) {
    __builtin_prefetch(&slot, 1);
    __builtin_prefetch(reinterpret_cast<const std::byte*>(&slot) + reach_bytes, 1);
  };
  const auto holds = [](const Slot& slot, const Slot& key) {
    return ((slot.low ^ key.low) | (slot.high ^ key.high)) == 0;
  };

  // Most keys are in their home slot. The others wait, with no branch to mispredict, until the
  // slots behind it have come from memory too.
  std::array<std::uint32_t, most_staged> waiting;
  std::size_t waiting_count = 0;
  const std::size_t prefetched = slots_.size() > cached_table_bytes ? count : 0;
  for (std::size_t i = 0; i < std::min(prefetched, keys_ahead); ++i) prefetch(slot_of(i, 0));
  for (std::size_t i = 0; i < count; ++i) {
    if (i + keys_ahead < prefetched) prefetch(slot_of(i + keys_ahead, 0));
    Slot& home = slot_of(i, 0);
    resolved_[i] = &home + 1;
    waiting[waiting_count] = static_cast<std::uint32_t>(i);
    waiting_count += static_cast<std::size_t>(!holds(home, staged_[i])) |
                     static_cast<std::size_t>(is_long(staged_[i]));
  }
  for (const std::uint32_t i : std::span(waiting.data(), waiting_count)) prefetch(slot_of(i, 2));
  for (const std::uint32_t i : std::span(waiting.data(), waiting_count)) {
    const Slot key = staged_[i];
    if (is_long(key)) {
      resolved_[i] = &find_long(key, hashes_[i] >> home_shift) + 1;
      continue;
    }
    std::size_t step = 0;
    while (slot_of(i, step).high != 0 && !holds(slot_of(i, step), key)) ++step;
    Slot& slot = slot_of(i, step);
    if (slot.high == 0) claim(slot, key);
    resolved_[i] = &slot + 1;
  }
}

KeyTable::Slot& KeyTable::find_long(const Slot& staged, std::size_t index) {
  const KeyBytes key{staged_long_bytes_.data() + staged.low,
                     static_cast<std::uint32_t>(staged.high)};
  for (;; index = (index + 1) & (capacity_ - 1)) {
    Slot& slot = slot_at(index);
    if (slot.high == 0) {
      claim(slot, {keep_long_key(key), staged.high});
      return slot;
    }
    if (slot.high == staged.high && std::memcmp(key_of(slot).data(), key.data(), key.size()) == 0) {
      return slot;
    }
  }
}

void KeyTable::claim(Slot& slot, const Slot& key) {
  slot = key;
  reducer_->fill_identity(&slot + 1, 1);
  ++size_;
}

std::uint64_t KeyTable::keep_long_key(KeyBytes key) {
  if (key.size() > long_key_room_) {
    long_key_room_ = std::max(key.size(), long_key_chunk_bytes);
    long_keys_.emplace_back().resize(long_key_room_);
    long_key_bytes_ += long_key_room_;
  }
  Buffer& chunk = long_keys_.back();
  std::byte* kept = chunk.data() + (chunk.size() - long_key_room_);
  std::memcpy(kept, key.data(), key.size());
  long_key_room_ -= key.size();
  return reinterpret_cast<std::uintptr_t>(kept);
}

void KeyTable::rebuild(std::size_t capacity) {
  Buffer fresh;
  std::memset(fresh.extend(capacity * slot_bytes_), 0, capacity * slot_bytes_);
  const Buffer old = std::exchange(slots_, std::move(fresh));
  capacity_ = capacity;
  home_shift_ = std::countl_zero(capacity) + 1;

  for (std::size_t at = 0; at < old.size(); at += slot_bytes_) {
    const Slot& slot = *reinterpret_cast<const Slot*>(old.data() + at);
    if (slot.high == 0) continue;
    const std::uint64_t key_hash =
        is_long(slot) ? hash_long(key_of(slot)) : hash_short(slot.low, slot.high);
    std::size_t index = key_hash * salt_ >> home_shift_;
    while (slot_at(index).high != 0) index = (index + 1) & (capacity_ - 1);
    std::memcpy(&slot_at(index), &slot, slot_bytes_);
  }
}

}  // namespace yoke::detail
