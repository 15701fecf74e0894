// A GPU is lost while it holds the only copy of some blocks.

#include "resident/support.hpp"

namespace yoke::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint64_t lost_count = 20'000;

std::uint64_t add_up_in_driver(const Dataset<std::uint64_t>& data) {
  std::uint64_t sum = 0;
  for (const std::uint64_t number : data.collect()) sum += number;
  return sum;
}

struct OnHost : AddTo {
  static Needs needs() { return {.host_only = true}; }
};

TEST(LostGpu, CostsOnlyWhatDependedOnItsBlocks) {
  for (const std::uint32_t ranks : {1U, 2U}) {
    const RunResult result = run_locally(on_gpus(1, {one_cpu}, ranks), [](Cluster& cluster) {
      const auto apart = cluster.with({.name = "apart"}).run(OnHost{{5}}, range(lost_count));
      const auto before = cluster.with({.name = "before"}).run(OnHost{{1}}, range(lost_count));
      const auto lost = cluster.with({.name = "lost"}).run(AddTo{1}, before);
      const auto after = cluster.with({.name = "after"}).run(OnHost{{1}}, lost);
      cuda_on_host::lose_device(0);
      EXPECT_EQ(add_up_in_driver(lost), sum_below(lost_count) + 2 * lost_count);
      EXPECT_EQ(add_up_in_driver(after), sum_below(lost_count) + 3 * lost_count);
      EXPECT_EQ(add_up_in_driver(apart), sum_below(lost_count) + 5 * lost_count);
    });
    EXPECT_THAT(rebuilt_jobs(result), ElementsAre("lost", "after"));
    EXPECT_THAT(result.notices, ElementsAre(HasSubstr("going on without a GPU: CUDA error 999")));
  }
}

TEST(LostGpu, ResultsThatTheDriverHasDroppedAreMadeAgainOnTheWay) {
  const RunResult result = run_locally(on_gpus(2), [](Cluster& cluster) {
    auto last = cluster.run(AddTo{0}, range(lost_count));
    for (int pass = 0; pass < 3; ++pass) last = cluster.run(AddTo{1}, last);
    cuda_on_host::lose_device(1);
    EXPECT_EQ(cluster.run(AddUp{}, cluster.run(LookUpBackwards{}, range(lost_count), last)),
              sum_below(lost_count) + 3 * lost_count);
  });
  EXPECT_EQ(rebuilt_jobs(result).size(), 4U);
}

TEST(LostGpu, ACrashAtAnyKernelOfASortAndAJoinLeavesTheAnswerRight) {
  const Rows rows = numbered_rows(3000, 2000);
  const auto driver = [&](Cluster& cluster) {
    const auto ordered = cluster.sort(cluster.run(CopyRows{}, dataset_of(rows)), ByText{});
    EXPECT_TRUE(join_on(cluster, ordered, cluster.run(SumByKey{}, ordered), false) ==
                matches_of(rows, sums_of(rows), false));
    EXPECT_TRUE(rows_of(ordered) == sorted_by_text(rows));
  };
  const ClusterSpec spec = on_gpus(1, {one_cpu});
  run_locally(spec, driver);
  const std::uint64_t launches = cuda_on_host::counters().launches;
  for (std::uint64_t nth = 1; nth < launches / 2; nth += launches / 30) {
    const RunResult result = run_locally(spec, driver, [&] { cuda_on_host::crash_kernel(nth); });
    EXPECT_THAT(result.notices, Contains(HasSubstr("CUDA error 700"))) << nth;
  }
}

TEST(LostGpu, TheLastDeviceFailsTheReadAndNamesTheJob) {
  const RunResult result = run_to_failure(on_gpus(1), [](Cluster& cluster) {
    const auto lost = cluster.run(AddTo{1}, range(lost_count));
    cuda_on_host::lose_device(0);
    add_up_in_driver(lost);
  });
  EXPECT_THAT(result.error, HasSubstr("job AddTo could not make its lost result again"));
}

TEST(LostGpu, OneThatStopsDeliveringIsGivenUp) {
  const RunResult result =
      run_locally(on_gpus(2, {"faults.task_timeout_seconds=2"}), [](Cluster& cluster) {
        const auto lost = cluster.run(AddTo{1}, range(lost_count));
        cuda_on_host::hang_download(1, 1);
        EXPECT_EQ(add_up_in_driver(lost), sum_below(lost_count) + lost_count);
        cuda_on_host::end_hangs();
      });
  EXPECT_THAT(result.notices, ElementsAre(HasSubstr("it delivered no data in 2 s")));
  EXPECT_THAT(rebuilt_jobs(result), ElementsAre("AddTo"));
}

}  // namespace
}  // namespace yoke::test
