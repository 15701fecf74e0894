#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include <yoke/detail/data/source_core.hpp>

#include "data/shard_cache.hpp"
#include "data/shard_layout.hpp"

namespace yoke::detail {

/// A source in shards, such as compressed files or row groups. A shard can only be decoded whole,
/// so each rank keeps the few that it is reading.
class ShardedSource : public SourceCore {
 public:
  /// The source that `source` is, or that it has the positions of, as a cache has. May be null.
  static const ShardedSource* in(const SourceCore& source);

  const std::shared_ptr<const ShardLayout>& layout() const { return layout_; }
  /// Whether the decoding of a shard has got on since the last call.
  bool take_progress() const { return has_progressed_.exchange(false); }

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const final;

 protected:
  /// The positions of `shape` are ignored.
  ShardedSource(SourceShape shape, ShardLayout layout);

  /// Several threads may call at once, each for another shard.
  virtual std::shared_ptr<const Shard> decode(std::size_t shard) const = 0;
  /// As ShardCache::Decoder::follows_on.
  virtual bool follows_on(std::size_t /*shard*/) const { return false; }
  void note_progress() const { has_progressed_ = true; }

 private:
  std::shared_ptr<const ShardLayout> layout_;
  mutable ShardCache cache_;
  mutable std::atomic<bool> has_progressed_ = false;
};

}  // namespace yoke::detail
