#pragma once

#include <functional>
#include <optional>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// Replaces `batch` with the items of `range`. Text is left unsplit.
void read_batch(const SourceCore& source, ItemRange range, HostBatch& batch);

/// From start to end, in batches of about a megabyte. Other threads read ahead.
void for_each_batch(const SourceCore& source, const std::function<void(const HostBatch&)>& visit);

/// As read_whole(), but gives up early on a source of more than about `most_bytes`, and on a bad
/// row. Only the caller's thread reads.
std::optional<HostBatch> read_if_small(const SourceCore& source, std::uint64_t most_bytes);

/// Whether read_if_small() would give the rows. It keeps none of them.
bool is_small(const SourceCore& source, std::uint64_t most_bytes);

/// A size for a first read, when nothing is known of an item's size or cost.
inline std::uint64_t first_read_items(const SourceShape& shape) {
  return shape.counts_bytes ? 4096 : 1;
}

}  // namespace yoke::detail
