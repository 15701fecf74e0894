// Whole runs in which tasks are taken back or run twice. Every item must still count once.

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <numeric>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/jobs.hpp"
#include "support/local_cluster.hpp"

namespace yoke::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* one_hangs =
    "emulate=[{speed=1e5}, {rank=1, speed=1e5, events=[{at=0, fault='hang'}]}]";

std::uint64_t total(const std::vector<ReportedJob>& jobs, std::uint64_t ReportedDevice::* field) {
  std::uint64_t sum = 0;
  for (const ReportedJob& job : jobs) {
    for (const ReportedDevice& device : job.devices) sum += device.*field;
  }
  return sum;
}

struct Twice {
  using Value = std::uint64_t;

  YOKE_HD void map(std::uint64_t item, auto& emit) const { emit(2 * item); }
};

/// Numbers, of which a read now and then takes far longer than the others.
struct Stalling {
  using Item = std::uint64_t;

  std::uint64_t items;
  std::shared_ptr<std::atomic<std::uint64_t>> reads =
      std::make_shared<std::atomic<std::uint64_t>>();

  std::uint64_t size() const { return items; }
  void read(std::uint64_t begin, std::uint64_t end, ItemWriter<Item>& out) const {
    if (++*reads % 5 == 1) std::this_thread::sleep_for(std::chrono::milliseconds(25));
    Item* numbers = out.extend(end - begin);
    std::iota(numbers, numbers + (end - begin), begin);
  }
  std::string describe() const { return std::to_string(items); }
  static Stalling restore(std::string_view described) {
    return {std::stoull(std::string(described))};
  }
};

void check_every_form(const Cluster& cluster, const Dataset<std::uint64_t>& numbers) {
  const std::uint64_t items = numbers.size();
  EXPECT_EQ(cluster.run(AddUp{}, numbers), sum_below(items));

  std::vector<std::uint64_t> counts(100);
  for (const auto& [residue, count] : cluster.run(CountResidues{100}, numbers).collect()) {
    counts.at(residue) += count;
  }
  EXPECT_EQ(counts, std::vector<std::uint64_t>(100, items / 100));

  std::uint64_t next = 0;
  for (const std::uint64_t value : cluster.run(Twice{}, numbers).collect())
    ASSERT_EQ(value, 2 * next++);
  EXPECT_EQ(next, items);
}

class Stalls : public testing::TestWithParam<ClusterSpec> {};

TEST_P(Stalls, LeaveEveryFormRight) {
  const RunResult result = run_locally(GetParam(), [](Cluster& cluster) {
    const auto cached = cluster.cache(dataset(Stalling{5000}));
    for (int round = 0; round < 3; ++round) {
      check_every_form(cluster, dataset(Stalling{5000}));
      check_every_form(cluster, cached);
    }
  });
  EXPECT_EQ(result.exit_code, 0) << result.error;
  for (const ReportedJob& job : result.jobs) {
    EXPECT_EQ(total({job}, &ReportedDevice::items), 5000U);
  }
  EXPECT_GT(total(result.jobs, &ReportedDevice::backed_up_items) +
                total(result.jobs, &ReportedDevice::returned_items),
            0U);
}

std::string name_of_cluster(const testing::TestParamInfo<ClusterSpec>& cluster) {
  return std::array{"Cpus", "CpusWithoutBackups", "Emulated", "GpusAndCpus"}.at(cluster.index);
}

INSTANTIATE_TEST_SUITE_P(
    On, Stalls,
    testing::Values(ClusterSpec{3, {"devices.cpu_threads=2"}},
                    ClusterSpec{3, {"devices.cpu_threads=1", "balance.backups=false"}},
                    ClusterSpec{2, {"emulate=[{speed=1e6, count=3, memory='16KiB'}]"}},
                    ClusterSpec{2, {"devices.cpu_threads=1"}, 2}),
    name_of_cluster);

TEST(Backups, FinishEveryFormWithoutAHungDevice) {
  const RunResult result = run_locally(
      {2, {one_hangs}}, [](Cluster& cluster) { check_every_form(cluster, range(1000)); });
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.notices, IsEmpty());
  EXPECT_EQ(result.jobs.at(0).devices[1].backed_up_items, 1U);
}

TEST(Backups, DoNotHideAHangThatOutlastsTheTimeoutOverManyJobs) {
  const RunResult result =
      run_locally({2, {one_hangs, "faults.task_timeout_seconds=1"}}, [](Cluster& cluster) {
        for (int job = 0; job < 30; ++job)
          EXPECT_EQ(cluster.run(AddUp{}, range(10'000)), sum_below(10'000));
      });
  EXPECT_THAT(result.notices, ElementsAre(HasSubstr("finished no batch in 1 s")));
}

std::atomic<std::uint64_t> items_mapped = 0;

struct RunsOnce {
  using Value = std::uint64_t;
  using Reduce = Sum;

  static constexpr Needs needs() { return {.backups = false, .host_only = true}; }
  void map(std::uint64_t item, auto& emit) const {
    ++items_mapped;
    emit(item);
  }
};

TEST(Backups, NeverRunForAJobThatForbidsThem) {
  items_mapped = 0;
  const RunResult result = run_locally({3, {"devices.cpu_threads=1"}}, [](Cluster& cluster) {
    for (int job = 0; job < 5; ++job) {
      EXPECT_EQ(cluster.run(RunsOnce{}, dataset(Stalling{5000})), sum_below(5000));
    }
  });
  EXPECT_EQ(items_mapped, 5 * 5000U);
  EXPECT_EQ(total(result.jobs, &ReportedDevice::backed_up_items), 0U);
}

TEST(Shipping, DevicesTakeWhatTheirOwnRankHolds) {
  const RunResult result = run_locally(
      {2, {"emulate=[{speed=2e4, count=2}]", "job.Twice.balance.policy=equal"}},
      [](Cluster& cluster) {
        EXPECT_EQ(cluster.run(AddUp{}, cluster.run(Twice{}, range(20'000))), 2 * sum_below(20'000));
        std::vector<std::uint64_t> numbers(10'000, 1);
        EXPECT_EQ(cluster.run(AddUp{}, numbers), 10'000U);
      });
  // Without regard to where they lie, half of the items would be shipped.
  EXPECT_LT(total({result.jobs.at(1)}, &ReportedDevice::shipped_items), 5000U);
  EXPECT_EQ(result.jobs.at(2).devices[0].shipped_items, 0U);
  EXPECT_GE(result.jobs[2].devices[1].shipped_items, result.jobs[2].devices[1].items);
}

}  // namespace
}  // namespace yoke::test
