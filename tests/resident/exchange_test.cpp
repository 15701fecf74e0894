// Blocks move between the GPUs of a node over NCCL.
#include <algorithm>
#include <thread>

#include "resident/support.hpp"

namespace yoke::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint64_t gathered_count = 30'000;
constexpr std::uint64_t gathered_bytes = gathered_count * sizeof(std::uint64_t);

/// The first job's traffic includes NCCL's start-up check.
void look_up_in_results(Cluster& cluster) {
  const auto first = cluster.run(AddTo{0}, range(gathered_count));
  const auto second = cluster.run(LookUpBackwards{}, range(gathered_count), first);
  for (int pass = 0; pass < 2; ++pass) {
    const auto third = cluster.run(LookUpBackwards{}, range(gathered_count), second);
    EXPECT_EQ(cluster.run(AddUp{}, third), sum_below(gathered_count));
    if (pass == 0) continue;
    for (std::uint64_t next = 0; const std::uint64_t number : third.collect())
      ASSERT_EQ(number, next++);
  }
}

TEST(Exchange, AResultThatIsSideDataIsGatheredOnce) {
  for (const std::uint32_t ranks : {1U, 3U}) {
    const RunResult result =
        run_locally(on_gpus(3, {"nccl.min_bytes=1"}, ranks), look_up_in_results);
    const ReportedJob& gathers = result.jobs.at(2);
    EXPECT_GE(gathers.bytes_moved.at("nccl"), 2 * gathered_bytes);
    EXPECT_LT(gathers.bytes_moved.at("nccl"), 2 * gathered_bytes + 2000);
    EXPECT_EQ(link_bytes_of(gathers), 0U);
    EXPECT_EQ(result.jobs.at(4).bytes_moved.at("nccl"), 0U);
    EXPECT_EQ(link_bytes_of(result.jobs.at(4)), 0U);
  }
}

TEST(Exchange, AGatherThatFailsGoesThroughTheHost) {
  // The start-up check takes three groups.
  const RunResult result = run_locally(on_gpus(3, {"nccl.min_bytes=1"}), look_up_in_results,
                                       [] { cuda_on_host::fail_collective(5, 1); });
  EXPECT_THAT(result.jobs.at(2).nccl_fallbacks, Contains(HasSubstr("NCCL failed")));
  EXPECT_GE(link_bytes_of(result.jobs.at(2)), 2 * gathered_bytes);
}

TEST(Exchange, RunsOfASortAndAJoinGoStraightToTheGpuThatMergesThem) {
  const Rows rows = numbered_rows(20'000, 15'000, 100);
  const ClusterSpec spec =
      on_gpus(3, {"nccl.min_bytes=1", "balance.policy=adaptive", "balance.backups=false"}, 3);
  const RunResult result = run_locally(spec, [&](Cluster& cluster) {
    const auto resident = cluster.run(CopyRows{}, dataset_of(rows));
    const auto ordered = cluster.sort(resident, ByText{});
    // With so little memory, neither side is broadcast.
    const auto joined =
        join_on(cluster.with({.device_memory_bytes = 1 << 20}), resident, ordered, false);
    EXPECT_TRUE(joined == matches_of(rows, rows, false));
    EXPECT_TRUE(rows_of(ordered) == sorted_by_text(rows));
  });
  for (const std::size_t job : {1, 3}) {
    EXPECT_GT(result.jobs.at(job).bytes_moved.at("nccl"), rows.size() * 100) << job;
    EXPECT_THAT(result.jobs.at(job).nccl_fallbacks, IsEmpty());
  }
}

TEST(Exchange, JobsThatArriveMeanwhileDoNotMakeItStartAgain) {
  const Rows rows = numbered_rows(2000, 1500);
  const Rows expected = sorted_by_text(rows);
  run_locally(on_gpus(2, {"nccl.min_bytes=1", "balance.policy=adaptive"}, 2),
              [&](Cluster& cluster) {
                const auto resident = cluster.run(CopyRows{}, dataset_of(rows));
                const auto sort_often = [&] {
                  for (int round = 0; round < 5; ++round)
                    EXPECT_TRUE(rows_of(cluster.sort(resident, ByText{})) == expected);
                };
                const std::jthread second(sort_often);
                const std::jthread third(sort_often);
                sort_often();
              });
}

/// Lasts until it is cancelled.
struct Endless {
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(std::uint64_t, auto& emit) const { emit(1); }
};

TEST(Exchange, ServesAJobThatSharesTheGpusWithAnother) {
  const ClusterSpec spec =
      on_gpus(2, {"nccl.min_bytes=1", "balance.policy=adaptive", "share.policy=fair"});
  const RunResult result = run_locally(spec, [](Cluster& cluster) {
    const auto made = cluster.with({.name = "made"}).run(AddTo{0}, range(gathered_count));
    const auto other = cluster.submit(Endless{}, range(std::uint64_t{1} << 50));
    const std::uint64_t launches = cuda_on_host::counters().launches;
    while (cuda_on_host::counters().launches < launches + 10) std::this_thread::yield();
    const auto looked_up =
        cluster.with({.name = "shares"}).run(LookUpBackwards{}, range(gathered_count), made);
    EXPECT_EQ(cluster.run(AddUp{}, looked_up), sum_below(gathered_count));
    other.cancel();
  });
  const auto shares = std::ranges::find(result.jobs, "shares", &ReportedJob::name);
  ASSERT_NE(shares, result.jobs.end());
  EXPECT_GE(shares->bytes_moved.at("nccl"), gathered_bytes);
}

/// Fails one item after it has emitted, which takes a second attempt.
struct FailsLate {
  using Key = Text;
  using Value = std::int64_t;
  using Reduce = Sum;

  YOKE_HD void map(RowItem row, auto& emit) const {
    emit(get<0>(row), get<1>(row));
    if (get<1>(row) == 7) emit.fail(1);
  }
};

TEST(Exchange, ServesALaterAttempt) {
  Rows rows = numbered_rows(6000, 3000);
  const RunResult result = run_locally(on_gpus(2, {"nccl.min_bytes=1"}), [&](Cluster& cluster) {
    const auto sums = cluster.with({.max_failed_items = 1}).run(FailsLate{}, dataset_of(rows));
    rows.erase(rows.begin() + 7);
    EXPECT_TRUE(sorted(rows_of(sums)) == sums_of(rows));
  });
  EXPECT_GT(result.jobs.at(0).bytes_moved.at("nccl"), 1500U * 20);
}

}  // namespace
}  // namespace yoke::test
