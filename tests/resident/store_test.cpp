// Results stay on the GPU that made them.
#include <numeric>

#include "resident/support.hpp"

namespace yoke::test {
namespace {

using testing::IsEmpty;

constexpr std::uint64_t count = 100'000;
constexpr std::uint64_t number_bytes = count * sizeof(std::uint64_t);

std::vector<std::uint64_t> numbers() {
  std::vector<std::uint64_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::uint64_t all_link_bytes(const RunResult& result) {
  std::uint64_t bytes = 0;
  for (const ReportedJob& job : result.jobs) bytes += link_bytes_of(job);
  return bytes;
}

void transform_twice_and_add_up(Cluster& cluster) {
  const auto result = cluster.run(AddTo{2}, cluster.run(AddTo{1}, numbers()));
  EXPECT_EQ(cluster.run(AddUp{}, result), sum_below(count) + 3 * count);
}

TEST(Resident, InputOfTwoTransformsAndASumCrossesTheLinkOnce) {
  for (const int gpus : {1, 3}) {
    const RunResult result = run_locally(on_gpus(gpus), transform_twice_and_add_up);
    EXPECT_LE(all_link_bytes(result), number_bytes + number_bytes / 20) << gpus;
    EXPECT_GE(result.jobs.at(1).devices.at(0).kept_bytes, number_bytes / 3 - 8);
    EXPECT_EQ(cuda_on_host::counters().live_device_bytes, 0U);
    EXPECT_EQ(cuda_on_host::counters().pageable_copies, 0U);
  }
}

TEST(Resident, NeverLeavesNothingOnTheGpu) {
  const RunResult result =
      run_locally(on_gpus(1, {"devices.gpu_operators=never"}), transform_twice_and_add_up);
  EXPECT_GE(all_link_bytes(result), 5 * number_bytes);
}

struct Differences {
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(Tuple<std::uint64_t, Tuple<std::uint64_t, std::uint64_t>> item,
                   auto& emit) const {
    const auto [before, after] = get<1>(item);
    emit(get<0>(item) * (before + after));
  }
};

TEST(Resident, PassesThatReadTheLastAsSideDataAndInAZipMoveNothing) {
  const RunResult result =
      run_locally(on_gpus(1, {"balance.policy=adaptive"}), [](Cluster& cluster) {
        auto now = cluster.run(AddTo{0}, range(count));
        for (int pass = 0; pass < 3; ++pass) {
          const auto before = now;
          now = cluster.run(LookUpBackwards{}, range(count), before);
          EXPECT_EQ(cluster.run(Differences{}, zip(range(count), zip(before, now))),
                    (count - 1) * sum_below(count));
        }
      });
  EXPECT_LT(all_link_bytes(result), count / 2);
}

TEST(Resident, SortAndJoinOfResultsMoveOnlyTheirSamples) {
  const Rows left = numbered_rows(40'000, 30'000, 40);
  const Rows right = numbered_rows(30'000, 30'001, 40);
  const RunResult result =
      run_locally(on_gpus(1, {"devices.gpu_operators=auto"}), [&](Cluster& cluster) {
        const auto first = cluster.run(CopyRows{}, dataset_of(left));
        const auto second = cluster.run(CopyRows{}, dataset_of(right));
        EXPECT_EQ(cluster.join(cluster.sort(first, ByText{}), second).size(),
                  matches_of(left, right, false).size());
      });
  ASSERT_EQ(result.jobs.size(), 4U);
  for (const ReportedJob& job : {result.jobs[2], result.jobs[3]}) {
    EXPECT_LT(link_bytes_of(job), link_bytes_of(result.jobs[0]) / 10) << job.name;
    EXPECT_EQ(batches_on("host", job), 0U);
  }
}

TEST(Resident, ResultsThatOutgrowTheGpuMoveToTheHost) {
  const RunResult result =
      run_locally(on_gpus(1, {"devices.memory=2MiB", "shuffle.memory=1MiB"}), [](Cluster& cluster) {
        std::vector<Dataset<std::uint64_t>> all{dataset(numbers())};
        while (all.size() < 14) all.push_back(cluster.run(AddTo{1}, all.back()));
        for (std::uint64_t i = 0; i < all.size(); ++i)
          EXPECT_EQ(cluster.run(AddUp{}, all[i]), sum_below(count) + i * count) << i;
      });
  EXPECT_THAT(result.notices, IsEmpty());
  // By then the first results have gone unused, and made room.
  EXPECT_GT(
      result.jobs.at(12).devices.at(0).kept_bytes + result.jobs.at(10).devices.at(0).kept_bytes,
      0U);
}

TEST(Resident, ADroppedResultFreesItsMemory) {
  const RunResult result = run_locally(on_gpus(1, {"devices.memory=8MiB"}), [](Cluster& cluster) {
    auto last = cluster.run(AddTo{0}, range(count));
    for (int pass = 0; pass < 20; ++pass) last = cluster.run(AddTo{1}, last);
    EXPECT_EQ(cluster.run(AddUp{}, last), sum_below(count) + 20 * count);
  });
  EXPECT_LT(all_link_bytes(result), number_bytes / 20);
}

struct MakeRows {
  using Value = Span<std::uint32_t>;

  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    const std::uint32_t row[] = {static_cast<std::uint32_t>(item), 1, 2};
    emit(Value(row, 3));
  }
};

/// Emits the width of its batch's rows, if they lie as a library would want them.
struct CheckLayout {
  using Value = std::uint64_t;
  using Reduce = Sum;

  void map_batch(GpuBatch<Span<std::uint32_t>>& batch, auto& emit) const {
    const auto rows = batch.items().flat();
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(rows.data()) % 256 == 0;
    emit(is_aligned ? rows.size() : 0);
  }
};

TEST(Resident, AJobsOwnKernelsGetAlignedRowsOfOneWidth) {
  const RunResult result = run_locally(
      on_gpus(1, {"balance.policy=queue", "balance.task_items=333"}), [](Cluster& cluster) {
        const auto rows = cluster.run(MakeRows{}, range(5000));
        EXPECT_EQ(cluster.run(CheckLayout{}, rows), 15'000U);
      });
  EXPECT_EQ(result.jobs.at(1).bytes_moved.at("upload"), 0U);
}

struct MustNotRepeat : AddTo {
  static Needs needs() { return {.backups = false}; }
};

TEST(Resident, AJobThatMustNotRunAgainKeepsNothingThatAGpuCouldLose) {
  const RunResult result = run_locally(
      on_gpus(1), [](Cluster& cluster) { cluster.run(MustNotRepeat{{1}}, range(count)); });
  EXPECT_EQ(result.jobs.at(0).devices.at(0).kept_bytes, 0U);
}

TEST(Resident, RowsComeInOneOrderWhicheverDeviceMadeThem) {
  const Rows left = numbered_rows(5000, 3000, 12);
  const Rows right = numbered_rows(4000, 3001, 12);
  const auto results_on = [&](const ClusterSpec& spec) {
    std::vector<Rows> found;
    run_locally(spec, [&](Cluster& cluster) {
      found.push_back(rows_of(cluster.run(SumByKey{}, dataset_of(left))));
      Rows& joined = found.emplace_back();
      for (const auto& [key, a, b] : cluster.join(dataset_of(left), dataset_of(right)).collect())
        joined.emplace_back(key, a * 10'000 + b);
    });
    return found;
  };
  // With the second, the join is shuffled.
  for (const std::string memory : {"shuffle.memory=1GiB", "shuffle.memory=100KiB"}) {
    const std::vector<Rows> on_cpu = results_on({1, {one_cpu, memory}});
    EXPECT_TRUE(results_on(on_gpus(1, {memory})) == on_cpu) << memory;
    EXPECT_TRUE(results_on(on_gpus(2, {memory, one_cpu})) == on_cpu) << memory;
  }
}

}  // namespace
}  // namespace yoke::test
