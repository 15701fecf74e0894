#pragma once

// Keyed states outside a hash table, as they wait for the reduce stage and travel to it. A row of
// their runs has a bucket of the keys' hashes, and in its second column some of that bucket's
// records: a key's size, its KeyBytes, and its state, with no padding.

#include <cstdint>
#include <span>

#include <yoke/detail/cpu/key_table.hpp>

#include "data/buffer_pool.hpp"
#include "shuffle/runs.hpp"

namespace yoke::detail {

class KeyRunWriter {
 public:
  explicit KeyRunWriter(std::size_t state_bytes) : state_bytes_(state_bytes) {}

  /// Both lie in Buffers.
  void add(KeyBytes key, const void* state);
  std::uint64_t bytes() const { return records_.size(); }
  /// What was added since the last call.
  HostBatch take_run();
  /// Whether a bucket of some run was far fuller than chance would make it.
  bool has_seen_hot_bucket() const { return has_seen_hot_bucket_; }

 private:
  struct Added {
    std::uint32_t bucket;
    std::uint32_t bytes;
  };

  std::size_t state_bytes_;
  bool has_seen_hot_bucket_ = false;
  Buffer records_{message_memory()};
  /// An Added for each record.
  Buffer added_{message_memory()};
};

/// Merges the records of equal keys, and returns a row for each key: its columns, then its result.
/// The rows of all partitions together are in the same order however they were cut.
HostBatch reduce_records(std::span<const Slice> slices, const JobType& type);

/// Adds the result's row for `key`, which lies in a Buffer. Throws Error if a sum overflows.
void add_reduced_row(KeyBytes key, const void* state, const JobType& type, HostBatch& rows);

/// The same keys in the same rows as `run`, which holds the narrow states of an old checkpoint.
HostBatch widen_key_run(const Block& run, const ReducerOps& reducer);

}  // namespace yoke::detail
