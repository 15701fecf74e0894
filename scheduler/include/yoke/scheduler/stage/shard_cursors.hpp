#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include <yoke/scheduler/stage/pending_items.hpp>

namespace yoke::detail {

/// Chooses the items of tasks where the input is in shards, such as compressed files or row groups.
/// A host must decode a whole shard to read any of it. So each host goes on where its last task
/// ended, and when it can go no further it takes the back half of the longest pending run.
class ShardCursors {
 public:
  /// Shard `i` ends at the position `ends[i]`.
  explicit ShardCursors(std::vector<std::uint64_t> ends) : ends_(std::move(ends)) {}

  /// Whether the input has no shards.
  bool empty() const { return ends_.empty(); }
  /// The pending items from whose start `host` should take its next task. Some must be pending.
  ItemRange next_for(SiteId host, const PendingItems& pending) const;
  void note_task(SiteId host, ItemRange task) { cursors_[host] = task.end; }

 private:
  std::uint64_t middle_of(ItemRange run) const;

  std::vector<std::uint64_t> ends_;
  /// Where each host's last task ended.
  std::map<SiteId, std::uint64_t> cursors_;
};

}  // namespace yoke::detail
