#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>

#include <gmock/gmock.h>

#include "faults/workflow.hpp"
#include "files/saving.hpp"
#include "support/local_cluster.hpp"
#include "support/outage.hpp"
#include "support/random_cluster.hpp"
#include "support/seeds.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// Under `equal`, every rank holds a part of every result. The short timeout is for tests that
/// would not mind if a busy machine made one more rank look lost.
ClusterSpec with_outage(std::uint32_t ranks, const std::string& policy = "equal",
                        bool is_impatient = false) {
  const std::string timeout = thinning > 1 ? "2" : is_impatient ? "0.3" : "1";
  return {.ranks = ranks,
          .settings = {"balance.policy=" + policy, "devices.cpu_threads=1", "shuffle.memory=256KiB",
                       "faults.rank_timeout_seconds=" + timeout},
          .outage = std::make_shared<Outage>()};
}

std::ptrdiff_t rebuilds(const RunResult& result) {
  return std::ranges::count(result.jobs, true, &ReportedJob::is_rebuild);
}

TEST(LostRanks, AtAnyMomentLeaveEveryFormRight) {
  for_seeds(20, [](std::uint64_t seed) {
    Dice dice(seed);
    const auto ranks = static_cast<std::uint32_t>(2 + dice.below(4));
    ClusterSpec spec = with_outage(ranks, dice.one_in(3) ? "adaptive" : "equal", true);
    for (std::uint64_t count = 1 + dice.below(2); count > 0; --count) {
      spec.outage->cut_after(static_cast<std::uint32_t>(1 + dice.below(ranks - 1)),
                             static_cast<std::uint64_t>(dice.one_in(4) ? dice.log_between(2, 100)
                                                                       : dice.between(2, 900)));
    }
    const TempFolder folder;
    if (dice.one_in(3))
      spec.settings.insert(spec.settings.end(), {"checkpoint.dir=" + folder.path_of("saved"),
                                                 "checkpoint.every_seconds=0.02"});
    const RunResult result =
        run_locally(spec, [&](Cluster& cluster) { check_workflow(cluster, folder.path()); });
    EXPECT_EQ(result.error, "");
  });
}

TEST(LostRanks, WithGpusInAnNcclGroupLeaveEveryFormRight) {
  for_seeds(std::max<std::uint64_t>(thinning, 5), [](std::uint64_t seed) {
    ClusterSpec spec = with_outage(3, "equal", true);
    spec.gpus = 3;
    spec.settings.insert(spec.settings.end(), {"devices.cpu_threads=0", "nccl.min_bytes=1"});
    spec.outage->cut_after(2, 5 + Dice(seed).below(150));
    const TempFolder folder;
    EXPECT_EQ(
        run_locally(spec, [&](Cluster& cluster) { check_workflow(cluster, folder.path()); }).error,
        "");
  });
}

TEST(LostRanks, ShardsAreReadAgainForAResultThatWasLost) {
  const TempFolder folder;
  constexpr std::uint64_t shards = 6;
  constexpr std::uint64_t rows = 50'000;
  for (std::uint64_t shard = 0; shard < shards; ++shard) {
    std::string text = "key,n\n";
    for (std::uint64_t row = 0; row < rows; ++row)
      text += std::to_string(shard * rows + row) + ",1\n";
    folder.write(std::to_string(shard) + ".gz", gzipped(text));
  }
  const ClusterSpec spec = with_outage(2);
  const RunResult result = run_locally(spec, [&](Cluster& cluster) {
    const auto sorted = cluster.sort(csv<std::uint64_t>(folder.path(), {"key"}));
    spec.outage->cut(1);
    std::uint64_t next = 0;
    for (const std::uint64_t key : sorted.collect()) ASSERT_EQ(key, next++);
    EXPECT_EQ(next, shards * rows);
  });
  EXPECT_GT(rebuilds(result), 0);
}

TEST(LostRanks, WithAJoinWhoseOrderTheDriverKnowsAreNoError) {
  const TempFolder folder;
  const ClusterSpec spec = with_outage(2);
  run_locally(spec, [&](Cluster& cluster) {
    const auto pairs = spread(cluster, 5000, 5000);
    const auto joined = cluster.join(pairs, pairs);
    collected(cluster.top(joined, 1));
    cluster.write(joined, folder.path_of("rows"), BinaryFormat{});
    spec.outage->cut(1);
    EXPECT_EQ(cluster.top(joined, 9000).size(), 5000U);
  });
}

struct AddThirds {
  using Key = std::uint64_t;
  using Value = double;
  using Reduce = Sum;

  void map(std::uint64_t item, auto& emit) const { emit(item % 100, 1. / 3); }
};

struct KeyOfSum {
  using Value = std::uint64_t;

  void map(Tuple<std::uint64_t, double> row, auto& emit) const { emit(get<0>(row)); }
};

TEST(LostRanks, FailASortOfFloatSumsOnlyWhileTheDriverHoldsRowsInItsOrder) {
  const auto error_if = [](bool holds_keys) {
    const ClusterSpec spec = with_outage(2, "equal", true);
    const auto driver = [&](Cluster& cluster) {
      const auto sorted = cluster.sort(cluster.run(AddThirds{}, range(1000)));
      std::optional keys(cluster.run(KeyOfSum{}, sorted));
      collected(*keys);
      if (!holds_keys) keys.reset();
      spec.outage->cut(1);
      EXPECT_EQ(cluster.run(KeyOfSum{}, sorted).size(), 100U);
    };
    return run_to_any_end(spec, driver).error;
  };
  EXPECT_THAT(error_if(true),
              HasSubstr("job Sort was lost with a rank or a GPU, and its rows might come"));
  EXPECT_EQ(error_if(false), "");
}

TEST(LostRanks, InStartUpAreLeftOut) {
  const ClusterSpec spec = with_outage(3);
  spec.outage->cut_after(1, 2);
  const RunResult result =
      run_locally(spec, [](Cluster& cluster) { EXPECT_EQ(spread(cluster, 100, 7).size(), 100U); });
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.notices, Contains(HasSubstr("rank 1, which has been silent")));
  EXPECT_EQ(result.jobs.at(0).devices.size(), 2U);
}

TEST(LostRanks, InAReduceCostOnlyTheirOwnPartOfTheMap) {
  const ClusterSpec spec = with_outage(3);
  const Hook hook([outage = spec.outage](Step, std::uint64_t) { outage->cut(2); });
  std::vector<Pair> pairs(9000);
  for (std::uint64_t key = 0; key < pairs.size(); ++key) pairs[key] = {key, key};
  const RunResult result = run_locally(spec, [&](Cluster& cluster) {
    EXPECT_TRUE(collected(sort_pairs(cluster, last_by_key(cluster, dataset(pairs)))) == pairs);
  });
  ASSERT_EQ(result.error, "");
  std::vector<std::uint64_t> items;
  for (const ReportedDevice& device : result.jobs.at(0).devices) items.push_back(device.items);
  EXPECT_THAT(items, testing::ElementsAre(4500, 4500, 0));
}

TEST(LostRanks, InTheMiddleOfACollectGoUnnoticedByTheDriver) {
  const ClusterSpec spec = with_outage(3);
  const RunResult result = run_locally(spec, [&](Cluster& cluster) {
    std::vector<int> seen(20'000);
    const auto sums = add_by_key(cluster, spread(cluster, seen.size(), seen.size()));
    int rows = 0;
    for (const auto& [key, sum] : sums.collect()) {
      if (++rows == 1000) spec.outage->cut(1);
      seen.at(key) += key == sum ? 1 : 2;
    }
    EXPECT_EQ(seen, std::vector(seen.size(), 1));
  });
  EXPECT_EQ(result.error, "");
  EXPECT_EQ(rebuilds(result), 2);
}

std::atomic<std::uint64_t> times_read = 0;

struct Changing {
  using Value = std::uint64_t;

  void map(std::uint64_t item, auto& emit) const { emit(item + times_read); }
};

TEST(LostRanks, WhoseManyRowsComeBackChangedAreAnErrorOnceTheDriverHasReadThem) {
  const ClusterSpec spec = with_outage(2);
  const RunResult result = run_to_failure(spec, [&](Cluster& cluster) {
    const auto rows = cluster.run(Changing{}, range(100'000));
    for ([[maybe_unused]] const std::uint64_t row : rows.collect()) {
      ++times_read;
      spec.outage->cut(1);
    }
  });
  EXPECT_THAT(
      result.error,
      HasSubstr(
          "the result of job Changing was lost with a rank or a GPU, and came out differently"));
}

TEST(LostRanks, AfterALongChainOfJobsCostOnlyItsEnd) {
  constexpr std::uint64_t passes = thinning > 1 ? 400 : 2100;
  const ClusterSpec spec = with_outage(2);
  const RunResult result = run_locally(spec, [&](Cluster& cluster) {
    Dataset<Pair> pairs = spread(cluster, 10, 10);
    for (std::uint64_t pass = 0; pass < passes; ++pass) pairs = shift(cluster, pairs, range(1, 2));
    spec.outage->cut(1);
    EXPECT_EQ(add_up(cluster, pairs).wait(), 45 + 10 * passes);
  });
  EXPECT_EQ(result.error, "");
  EXPECT_LT(rebuilds(result), 400);
}

TEST(LostRanks, IncludeOneOfTwoWorkersThatCannotReachEachOther) {
  const ClusterSpec spec = with_outage(4);
  spec.outage->cut(1, 3);
  const TempFolder folder;
  const RunResult result =
      run_locally(spec, [&](Cluster& cluster) { check_workflow(cluster, folder.path()); });
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.notices, Contains(HasSubstr("has no link to")));
}

TEST(LostRanks, AreNotThoseInALongKernel) {
  const ClusterSpec spec = with_outage(2);
  const Hook hook([](Step, std::uint64_t) {
    std::this_thread::sleep_for(std::chrono::seconds(thinning > 1 ? 5 : 3));
  });
  const RunResult result = run_locally(spec, [](Cluster& cluster) { spread(cluster, 2, 1); });
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.notices, testing::IsEmpty());
}

}  // namespace
}  // namespace yoke::test
