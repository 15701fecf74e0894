// What a chain does beyond the results that forms/chain_checks.cpp checks.

#include <numeric>
#include <vector>

#include <gtest/gtest.h>

#include "support/local_cluster.hpp"
#include "support/settings.hpp"

namespace yoke::test {
namespace {

struct Scale {
  using Value = double;

  double factor;

  YOKE_HD void map(double number, auto& emit) const { emit(number * factor); }
};

struct AddUp {
  using Value = double;
  using Reduce = Sum;

  YOKE_HD void map(double number, auto& emit) const { emit(number); }
};

TEST(Chain, TakesItsInputOverTheLinkOnceAndBringsNothingButTheResultBack) {
  std::vector<double> numbers(200'000);
  std::iota(numbers.begin(), numbers.end(), 1.0);
  const RunResult result = run_locally({1, {no_cpu}, 1}, [&](Cluster& cluster) {
    EXPECT_EQ(cluster.run(chain(Scale{2}, Scale{3}, AddUp{}), numbers),
              6 * 200'000.0 * 200'001 / 2);
  });
  ASSERT_EQ(result.jobs.size(), 1U);
  const ReportedJob& job = result.jobs[0];
  EXPECT_EQ(job.name, "Scale+Scale+AddUp");
  EXPECT_EQ(job.devices.at(0).items, numbers.size());
  const std::uint64_t link_bytes = job.bytes_moved.at("upload") + job.bytes_moved.at("download");
  EXPECT_LE(static_cast<double>(link_bytes), 1.05 * sizeof(double) * 200'000);
}

struct PrepareHalves {
  using Prepared = double;
  using Value = double;

  char padded = 0;

  static Needs needs() { return {.max_batch = 10, .reserve_bytes = 1}; }
  void prepare(std::uint64_t item, auto& emit) const { emit(static_cast<double>(item) / 2); }
  YOKE_HD void map(double number, auto& emit) const { emit(number); }
};

/// Its `map_batch` would give another result.
struct AddUpOnTheHost : AddUp {
  static constexpr Needs needs() {
    return {.reserve_bytes = 2, .backups = false, .host_only = true};
  }
  void map_batch(CpuBatch<double>&, auto& emit) const { emit(-1.0); }
};

TEST(Chain, HasTheFirstJobsPrepareAndTheNeedsOfAll) {
  const auto job = chain(PrepareHalves{}, Scale{4}, AddUpOnTheHost{});
  const Needs needs = job.needs();
  EXPECT_EQ(std::tuple(needs.max_batch, needs.reserve_bytes, needs.backups, needs.host_only),
            std::tuple(10U, 3U, false, true));
  run_locally({2, {}}, [&](Cluster& cluster) { EXPECT_EQ(cluster.run(job, range(100)), 9900); });
}

}  // namespace
}  // namespace yoke::test
