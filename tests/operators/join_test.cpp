// The hash join: its partitions, its order, and the tables that it keeps.

#include <atomic>
#include <memory>
#include <unordered_map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "operators/references.hpp"
#include "support/local_cluster.hpp"

namespace yoke::test {
namespace {

using NumberPair = Tuple<std::uint64_t, std::uint64_t>;

/// Row `i` has the key `i * step % keys` and the value `i`. Counts the rows that it gives.
struct CountedPairs {
  using Item = NumberPair;

  std::uint64_t rows;
  std::uint64_t step;
  std::uint64_t keys;
  std::shared_ptr<std::atomic<std::uint64_t>> given =
      std::make_shared<std::atomic<std::uint64_t>>();

  std::uint64_t size() const { return rows; }
  std::uint64_t key(std::uint64_t row) const { return row * step % keys; }
  void read(std::uint64_t begin, std::uint64_t end, ItemWriter<Item>& out) const {
    *given += end - begin;
    for (std::uint64_t row = begin; row < end; ++row) out.push({key(row), row});
  }
};

using JoinedPair = Tuple<std::uint64_t, std::uint64_t, std::uint64_t, bool>;

/// In the left side's order, and then in the right's.
std::vector<JoinedPair> left_join_in_order(const CountedPairs& left, const CountedPairs& right) {
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> index;
  for (std::uint64_t row = 0; row < right.rows; ++row) index[right.key(row)].push_back(row);
  std::vector<JoinedPair> joined;
  for (std::uint64_t row = 0; row < left.rows; ++row) {
    const std::uint64_t key = left.key(row);
    if (!index.contains(key)) joined.emplace_back(key, row, 0U, false);
    if (!index.contains(key)) continue;
    for (const std::uint64_t other : index.at(key)) joined.emplace_back(key, row, other, true);
  }
  return joined;
}

void expect_left_join(const Cluster& cluster, const CountedPairs& left, const CountedPairs& right,
                      const Dataset<NumberPair>& right_data) {
  const auto joined = cluster.left_join(dataset(left), right_data).collect();
  EXPECT_TRUE(std::vector(joined.begin(), joined.end()) == left_join_in_order(left, right));
}

/// Among so many keys, several that differ have the same 32 bits of hash in one partition.
TEST(HashJoin, IndexesALargeSideInALoneRankAndPairsOnlyEqualKeys) {
  const RunResult result =
      run_locally({1, {"devices.cpu_threads=3", "shuffle.memory=96MiB"}}, [](Cluster& cluster) {
        const CountedPairs right{400'000, 7, 2'000'003};
        expect_left_join(cluster, {600'000, 11, 2'000'003}, right, dataset(right));
      });
  ASSERT_EQ(result.jobs.size(), 1U);
  EXPECT_EQ(result.jobs[0].name, "BroadcastJoin");
}

TEST(HashJoin, GivesMorePairsForOneRowThanItWritesAtOnce) {
  run_locally({2, {}}, [](Cluster& cluster) {
    const CountedPairs right{70'000, 2, 4};
    expect_left_join(cluster, {6, 1, 5}, right, dataset(right));
  });
}

TEST(HashJoin, ReadsASideOnceHoweverOftenItIsJoined) {
  for (const std::uint32_t ranks : {1U, 3U}) {
    run_locally({ranks, {}}, [](Cluster& cluster) {
      const CountedPairs first{1000, 1, 700};
      const CountedPairs second{1000, 3, 900};
      const auto first_data = dataset(first);
      const auto second_data = dataset(second);
      for (std::uint64_t step = 1; step <= 3; ++step) {
        expect_left_join(cluster, {5000, step, 1500}, first, first_data);
        expect_left_join(cluster, {5000, step, 1500}, second, second_data);
      }
      EXPECT_EQ(*first.given, first.rows);
      EXPECT_EQ(*second.given, second.rows);
    });
  }
}

TEST(HashJoin, ShufflesAKeptSideForAJoinWithLessMemory) {
  const RunResult result = run_locally({1, {}}, [](Cluster& cluster) {
    const auto rows = dataset(CountedPairs{100'000, 1, 100'000});
    EXPECT_EQ(cluster.join(rows, rows).size(), 100'000U);
    EXPECT_EQ(cluster.with({.device_memory_bytes = 1 << 20}).join(rows, rows).size(), 100'000U);
  });
  EXPECT_EQ(result.jobs.back().name, "Join");
}

TEST(HashJoin, NeverTakesANewDatasetForOneThatWasDropped) {
  run_locally({2, {}}, [](Cluster& cluster) {
    for (std::uint64_t step = 1; step <= 8; ++step) {
      const CountedPairs right{100, step, 1000};
      expect_left_join(cluster, {1000, 1, 1000}, right, dataset(right));
    }
  });
}

/// Joined as one string, the parts of the first two keys would be equal.
TEST(HashJoin, ComparesEachPartOfAKey) {
  const std::string long_part(40, 'x');
  const std::vector<std::string> firsts{"a", "ab", "", long_part, long_part};
  const std::vector<std::string> seconds{"bc", "c", "", long_part + "1", long_part + "2"};
  for (const char* memory : {"shuffle.memory=1GiB", "shuffle.memory=1KiB"}) {
    run_locally({2, {memory}}, [&](Cluster& cluster) {
      const auto rows = zip(zip(dataset(firsts), dataset(seconds)), range(5));
      const auto joined = cluster.join(rows, rows);
      EXPECT_EQ(joined.size(), 5U);
      for (const auto& [key, left, right] : joined.collect()) {
        EXPECT_EQ(left, right);
        EXPECT_EQ(key, Tuple(Text(firsts.at(left)), Text(seconds.at(left))));
      }
    });
  }
}

}  // namespace
}  // namespace yoke::test
