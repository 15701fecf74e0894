#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <yoke/detail/data/host_batch.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// A decoded shard. Many threads read it at once.
class Shard {
 public:
  virtual ~Shard() = default;
  /// What it takes of memory and of the spill folder.
  virtual std::uint64_t bytes() const = 0;
  /// `positions` count from the shard's first.
  virtual void read(ItemRange positions, BatchWriter out) const = 0;
};

/// The decoded shards of one source on one rank. A shard is dropped once all its positions have
/// been read, or when others need its room. Any thread may call.
///
/// Threads read neighbouring batches, so they all want the same shard. While one decodes it, the
/// others decode the shards that follow, which the scheduler gives to the same rank.
class ShardCache {
 public:
  struct Decoder {
    std::function<std::shared_ptr<const Shard>(std::size_t shard)> decode;
    /// Whether a shard's decoding goes on from that of the one before, and so cannot run beside it.
    std::function<bool(std::size_t shard)> follows_on;
  };

  /// `ends` must outlive this.
  ShardCache(std::span<const std::uint64_t> ends, Decoder decoder);

  /// For a read of so many `positions`. Throws what `decode` throws.
  std::shared_ptr<const Shard> get(std::size_t shard, std::uint64_t positions);

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Slot {
    /// Null while a thread decodes it.
    std::shared_ptr<const Shard> shard{};
    std::uint64_t positions_read = 0;
    std::uint64_t last_use = 0;
  };

  std::uint64_t positions_in(std::size_t shard) const;
  std::uint64_t held_bytes() const;
  std::optional<std::size_t> next_to_decode(std::size_t after) const;
  void decode(Lock& lock, std::size_t shard);
  void make_room();

  std::span<const std::uint64_t> ends_;
  Decoder decoder_;
  std::size_t most_ahead_;
  std::mutex mutex_;
  std::condition_variable decoded_;
  std::map<std::size_t, Slot> slots_;
  /// By shard: whether this rank has begun to decode it before.
  std::vector<bool> was_begun_;
  std::uint64_t uses_ = 0;
  /// Stands for the size of each shard that is being decoded.
  std::uint64_t last_shard_bytes_ = 0;
};

}  // namespace yoke::detail
