// A GPU whose kernels give wrong answers leaves the work to the host.
#include "resident/support.hpp"

namespace yoke::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

void sort_reduce_and_join(Cluster& cluster) {
  const Rows rows = numbered_rows(3000, 2000);
  const auto ordered = cluster.sort(cluster.run(CopyRows{}, dataset_of(rows)), ByText{});
  EXPECT_TRUE(rows_of(ordered) == sorted_by_text(rows));
  EXPECT_TRUE(join_on(cluster, ordered, cluster.run(SumByKey{}, ordered), true) ==
              matches_of(rows, sums_of(rows), true));
}

TEST(GpuFallback, EachPathIsCheckedAgainstTheHostAtFirstUse) {
  // The name of a type that only one path's kernels take.
  const std::vector<std::pair<std::string, std::string>> faults{
      {"uint4", "copying rows"},
      {"SortPairs", "sorting"},
      {"DeviceMergeSort", "sorting"},
      {"SortKeyCells", "calling the key function of"},
      {"HashedKeyCells", "hashing keys"},
      {"BucketCells", "packing a hash table"},
      {"SortedRecords", "reducing the keys of SumByKey"},
      {"JoinIndex", "joining"}};
  for (const auto& [kernel, action] : faults) {
    const RunResult result =
        run_locally(on_gpus(1), sort_reduce_and_join, [&] { cuda_on_host::empty_kernels(kernel); });
    EXPECT_THAT(result.notices,
                Contains(HasSubstr("the host takes over from a GPU: it gave a wrong answer when " +
                                   action)));
  }
}

TEST(GpuFallback, AnyRefusedLaunchOrFailedAllocationLeavesTheAnswerRight) {
  const ClusterSpec spec = on_gpus(1, {one_cpu});
  EXPECT_THAT(run_locally(spec, sort_reduce_and_join).notices, IsEmpty());
  const cuda_on_host::Counters whole = cuda_on_host::counters();
  for (std::uint64_t nth = 1; nth < whole.launches; nth += whole.launches / 20)
    run_locally(spec, sort_reduce_and_join, [&] { cuda_on_host::fail_launch(nth); });
  for (std::uint64_t nth = 1; nth < whole.device_allocations;
       nth += whole.device_allocations / 10 + 1) {
    run_locally(spec, sort_reduce_and_join, [&] {
      for (std::uint64_t again = 0; again < 20; ++again) cuda_on_host::fail_allocation(nth + again);
    });
  }
}

TEST(GpuFallback, ALambdasKeyAndSmallInputStayOnTheHostInSilence) {
  const Rows rows = numbered_rows(3000, 2000);
  const auto expect_host = [&](const ClusterSpec& spec, auto key) {
    const RunResult result = run_locally(spec, [&](Cluster& cluster) {
      EXPECT_TRUE(rows_of(cluster.sort(dataset_of(rows), key)) == sorted_by_text(rows));
    });
    EXPECT_EQ(link_bytes_of(result.jobs.at(0)), 0U);
    EXPECT_THAT(result.jobs.at(0).gpu_fallbacks, IsEmpty());
  };
  expect_host(on_gpus(1), [](const RowItem& row) { return get<0>(row); });
  expect_host(on_gpus(1, {"devices.gpu_operators=auto"}), ByText{});
}

TEST(GpuFallback, ARowThatIsLargerThanTheGpuGoesToTheHost) {
  Rows rows = numbered_rows(300, 200);
  rows[100].first.assign(std::size_t{3} << 20, '5');
  const RunResult result = run_locally(on_gpus(1, {"devices.memory=2MiB"}), [&](Cluster& cluster) {
    EXPECT_TRUE(rows_of(cluster.sort(dataset_of(rows), ByText{})) == sorted_by_text(rows));
  });
  EXPECT_THAT(result.jobs.at(0).gpu_fallbacks, Contains(HasSubstr("it had too little memory")));
  EXPECT_GT(batches_on("gpu", result.jobs.at(0)), 0U);
}

}  // namespace
}  // namespace yoke::test
