// The shuffle where memory is short, keys are skewed and devices fail.

#include <filesystem>
#include <fstream>
#include <iterator>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "operators/references.hpp"
#include "support/local_cluster.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

/// Every other row has the key "heavy", and the rest have a key each.
Rows skewed_rows(std::int64_t count) {
  Rows rows;
  for (std::int64_t i = 0; i < count; ++i) {
    rows.emplace_back(
        i % 2 == 0 ? "heavy" : std::to_string(i * 7919 % count) + " is a rather long key", i);
  }
  return rows;
}

/// Whether this process has a file in `folder` open or mapped, with a name or without.
bool holds_file_in(const std::string& folder) {
  std::error_code closed_meanwhile;
  for (const auto& descriptor : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (std::filesystem::read_symlink(descriptor, closed_meanwhile).string().starts_with(folder))
      return true;
  }
  std::ifstream maps("/proc/self/maps");
  return std::string(std::istreambuf_iterator<char>(maps), {}).find(folder) != std::string::npos;
}

TEST(Spill, AKeyWithHalfOfAllRowsPassesEveryOperator) {
  const Rows rows = skewed_rows(60'000);
  Rows others = skewed_rows(6000);
  std::erase_if(others, [](const Row& row) { return row.first == "heavy" && row.second > 2; });
  const TempFolder folder;
  const RunResult result = run_locally(
      {3, {"devices.cpu_threads=1", "shuffle.memory=64KiB", "shuffle.spill_dir=" + folder.path()}},
      [&](Cluster& cluster) {
        const auto in_order = cluster.sort(dataset_of(rows), ByText{});
        EXPECT_TRUE(holds_file_in(folder.path()));
        EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
        EXPECT_TRUE(rows_of(in_order) == sorted_by_text(rows));
        EXPECT_TRUE(sorted(rows_of(cluster.run(SumByKey{}, dataset_of(rows)))) == sums_of(rows));
        EXPECT_TRUE(sorted(rows_of(cluster.run(FoldGroups{}, dataset_of(rows)))) == folds_of(rows));
        EXPECT_TRUE(join_on(cluster, rows, others, true) == matches_of(rows, others, true));
        EXPECT_TRUE(join_on(cluster, others, rows, false) == matches_of(others, rows, false));
      });
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.jobs, Contains(Field(&ReportedJob::name, "Join")));
  for (const ReportedJob& job : result.jobs) EXPECT_GT(job.bytes_moved.at("spill"), 0U) << job.name;
  EXPECT_FALSE(holds_file_in(folder.path()));
}

TEST(Spill, AFolderThatIsMissingIsNamed) {
  const RunResult result = run_to_failure(
      {2, {"shuffle.memory=1KiB", "shuffle.spill_dir=/no/such/folder"}},
      [](Cluster& cluster) { cluster.sort(dataset_of(skewed_rows(1000)), ByText{}); });
  EXPECT_NE(result.exit_code, 0);
  EXPECT_THAT(result.error, AllOf(HasSubstr("'/no/such/folder'"), HasSubstr("shuffle.spill_dir")));
}

TEST(Shuffle, ASmallSideIsBroadcast) {
  const Rows large = skewed_rows(20'000);
  const Rows small{{"heavy", 1}, {"absent", 2}};
  const RunResult result = run_locally({2, {"shuffle.memory=1MiB"}}, [&](Cluster& cluster) {
    EXPECT_TRUE(join_on(cluster, large, small, true) == matches_of(large, small, true));
    EXPECT_TRUE(join_on(cluster, small, large, false) == matches_of(small, large, false));
  });
  ASSERT_EQ(result.jobs.size(), 2U);
  for (const ReportedJob& job : result.jobs) EXPECT_EQ(job.name, "BroadcastJoin");
}

TEST(Shuffle, SurvivesADeviceThatFailsDuringTheMap) {
  const Rows rows = skewed_rows(20'000);
  const RunResult result = run_locally(
      {2, {"emulate=[{speed=1e5}, {rank=1, speed=1e5, events=[{at=0.03, fault='error'}]}]"}},
      [&](Cluster& cluster) {
        EXPECT_TRUE(sorted(rows_of(cluster.run(FoldGroups{}, dataset_of(rows)))) == folds_of(rows));
      });
  EXPECT_EQ(result.error, "");
  EXPECT_NE(result.jobs.at(0).devices.at(1).sat_out, "");
}

/// Some keys are too long for a slot.
struct SumByResidue {
  using Key = Span<std::uint64_t>;
  using Value = std::uint64_t;
  using Reduce = Sum;

  std::uint64_t keys;

  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    const std::uint64_t key[] = {item % keys, 0, 0};
    emit(Key(key, key[0] % 16 == 0 ? 3 : 1), item);
  }
};

/// At first no key repeats, so the table passes them on. After some rounds it searches again.
TEST(Shuffle, KeysThatRepeatOnlyLateAreEachSummedOnce) {
  constexpr std::uint64_t keys = 70'000;
  constexpr std::uint64_t rounds = 8;
  for (const char* memory : {"shuffle.memory=1GiB", "shuffle.memory=4MiB"}) {
    run_locally({1, {"devices.cpu_threads=1", "balance.policy=equal", memory}},
                [&](Cluster& cluster) {
                  const auto sums = cluster.run(SumByResidue{keys}, range(rounds * keys));
                  EXPECT_EQ(sums.size(), keys);
                  for (const auto& [key, sum] : sums.collect())
                    ASSERT_EQ(sum, rounds * key[0] + keys * rounds * (rounds - 1) / 2);
                });
  }
}

struct FailOdd {
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(std::uint64_t number, auto& emit) const {
    if (number % 2 == 1) return emit.fail(7);
    emit(number);
  }
};

TEST(FailedItems, OneMoreThanAllowedFailsTheJob) {
  const RunResult result =
      run_to_failure({2, {"faults.max_failed_items=50"}}, [](Cluster& cluster) {
        EXPECT_EQ(cluster.run(FailOdd{}, range(101)), 2550U);
        EXPECT_EQ(cluster.failed_items().size(), 50U);
        cluster.run(FailOdd{}, range(102));
      });
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.error, AllOf(HasSubstr("max_failed_items"), HasSubstr("50")));
}

}  // namespace
}  // namespace yoke::test
