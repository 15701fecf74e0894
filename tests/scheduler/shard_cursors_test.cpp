#include <set>

#include <gtest/gtest.h>

#include <yoke/scheduler/stage/shard_cursors.hpp>

namespace yoke::detail {
namespace {

/// Hosts take tasks of a size each, in turn. Returns how many times a host begins a shard.
std::size_t decodes_of(std::uint64_t shards, std::uint64_t shard_items,
                       const std::vector<std::uint64_t>& task_items) {
  std::vector<std::uint64_t> ends;
  for (std::uint64_t shard = 1; shard <= shards; ++shard) ends.push_back(shard * shard_items);
  ShardCursors cursors(ends);
  PendingItems pending(ends.back(), {}, nullptr);
  std::set<std::pair<std::size_t, std::uint64_t>> decoded;
  for (std::size_t host = 0; pending.count() > 0; host = (host + 1) % task_items.size()) {
    ItemRange task = cursors.next_for(static_cast<SiteId>(host), pending);
    task.end = std::min(task.end, task.begin + task_items[host]);
    pending.remove(task);
    cursors.note_task(static_cast<SiteId>(host), task);
    for (std::uint64_t shard = task.begin / shard_items; shard * shard_items < task.end; ++shard)
      decoded.emplace(host, shard);
  }
  return decoded.size();
}

TEST(ShardCursors, AShardIsDecodedAboutOnceByUnequalHosts) {
  EXPECT_EQ(decodes_of(200, 1000, {70}), 200);
  // Taking tasks from the front would decode nearly every shard on each host.
  EXPECT_LE(decodes_of(200, 1000, {70, 23, 11, 130}), 210);
}

TEST(ShardCursors, OneHugeShardIsShared) { EXPECT_EQ(decodes_of(1, 100'000, {70, 23, 11}), 3); }

}  // namespace
}  // namespace yoke::detail
