#include "data/shard_cache.hpp"

#include <algorithm>
#include <utility>

#include "base/thread_team.hpp"

namespace yoke::detail {
namespace {

/// Shards are decoded ahead, and are kept when they are not wanted, only within this for each core.
constexpr std::uint64_t most_bytes_per_core = std::uint64_t{256} << 20;
/// For the shards that are being read, and those that another rank has read the rest of.
constexpr std::size_t spare_slots = 3;

}  // namespace

ShardCache::ShardCache(std::span<const std::uint64_t> ends, Decoder decoder)
    : ends_(ends),
      decoder_(std::move(decoder)),
      most_ahead_(ThreadTeam().threads() - 1),
      was_begun_(ends.size()) {}

std::shared_ptr<const Shard> ShardCache::get(std::size_t shard, std::uint64_t positions) {
  Lock lock(mutex_);
  while (true) {
    const auto found = slots_.find(shard);
    if (found == slots_.end()) {
      decode(lock, shard);
    } else if (Slot& slot = found->second; slot.shard) {
      const std::shared_ptr<const Shard> decoded = slot.shard;
      slot.last_use = ++uses_;
      slot.positions_read += positions;
      if (slot.positions_read >= positions_in(shard)) slots_.erase(found);
      return decoded;
    } else if (const std::optional<std::size_t> next = next_to_decode(shard)) {
      try {
        decode(lock, *next);
      } catch (...) {  // NOLINT(bugprone-empty-catch): whoever needs that shard will try again
      }
    } else {
      decoded_.wait(lock);
    }
  }
}

std::uint64_t ShardCache::positions_in(std::size_t shard) const {
  return ends_[shard] - (shard > 0 ? ends_[shard - 1] : 0);
}

std::uint64_t ShardCache::held_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [shard, slot] : slots_)
    bytes += slot.shard ? slot.shard->bytes() : last_shard_bytes_;
  return bytes;
}

std::optional<std::size_t> ShardCache::next_to_decode(std::size_t after) const {
  if (held_bytes() + last_shard_bytes_ > (most_ahead_ + 1) * most_bytes_per_core)
    return std::nullopt;
  for (std::size_t next = after + 1; next <= after + most_ahead_ && next < ends_.size(); ++next) {
    if (!was_begun_[next] && positions_in(next) > 0 && !decoder_.follows_on(next)) return next;
  }
  return std::nullopt;
}

void ShardCache::decode(Lock& lock, std::size_t shard) {
  make_room();
  slots_.emplace(shard, Slot{});
  was_begun_[shard] = true;
  lock.unlock();
  std::shared_ptr<const Shard> decoded;
  try {
    decoded = decoder_.decode(shard);
  } catch (...) {
    lock.lock();
    slots_.erase(shard);
    decoded_.notify_all();
    throw;
  }
  lock.lock();
  last_shard_bytes_ = decoded->bytes();
  slots_.at(shard) = {.shard = std::move(decoded), .last_use = ++uses_};
  decoded_.notify_all();
}

/// The shard that was used last always stays, since other threads are most likely reading it.
void ShardCache::make_room() {
  while (slots_.size() >= most_ahead_ + 1 + spare_slots ||
         held_bytes() > (most_ahead_ + 1) * most_bytes_per_core) {
    const auto oldest = std::ranges::min_element(slots_, {}, [&](const auto& held) {
      return held.second.shard ? held.second.last_use : uses_;
    });
    if (!oldest->second.shard || oldest->second.last_use == uses_) return;
    slots_.erase(oldest);
  }
}

}  // namespace yoke::detail
