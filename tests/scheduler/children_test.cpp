// What a device with child processes decides by itself, on functions whose best choice is known.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include <gtest/gtest.h>

#include <yoke/scheduler/job/large_items.hpp>
#include <yoke/scheduler/model/batch_climber.hpp>
#include <yoke/scheduler/model/child_planner.hpp>

namespace yoke::detail {
namespace {

constexpr double row_bytes = 100;

struct Climb {
  double rows_per_second = 0;
  double last_rows = 0;
  double most_rows = 0;
  int overflows = 0;
};

Climb climb(const std::function<double(double rows)>& seconds_for, double noise, unsigned seed,
            double fitting_rows = std::numeric_limits<double>::infinity()) {
  std::mt19937 random(seed);
  std::normal_distribution<double> error(0, 1);
  BatchClimber climber(150);
  Climb result;
  double all_rows = 0;
  double all_seconds = 0;
  for (int batch = 0; batch < 300; ++batch) {
    const double rows = std::max(1.0, std::min(std::round(climber.wanted_bytes() / row_bytes),
                                               std::floor(climber.most_bytes() / row_bytes)));
    if (rows > fitting_rows) {
      ++result.overflows;
      climber.overflowed(rows * row_bytes);
      continue;
    }
    climber.observe(rows * row_bytes, seconds_for(rows) * std::exp(noise * error(random)));
    all_rows += rows;
    all_seconds += seconds_for(rows);
    result.last_rows = rows;
    result.most_rows = std::max(result.most_rows, rows);
  }
  result.rows_per_second = all_rows / all_seconds;
  return result;
}

TEST(BatchClimber, FindsTheBestSizeOfAModelThatPads) {
  // By calculus, a row is cheapest in batches of 32, at 1.625 ms.
  const auto seconds_for = [](double rows) {
    return 0.01 + 1e-3 * rows + 0.01 * rows * rows / 1024;
  };
  for (unsigned seed = 0; seed < 50; ++seed)
    EXPECT_GT(climb(seconds_for, 0.1, seed).rows_per_second, 0.92 / 1.625e-3) << seed;
}

TEST(BatchClimber, ComesWithinAFactorOfTwoOfAnyCeiling) {
  for (const double ceiling : {3.0, 20.0, 63.0, 64.0, 1000.0, 50'000.0}) {
    const Climb result = climb([](double rows) { return 0.05 + 1e-7 * rows; }, 0.02, 1, ceiling);
    EXPECT_GE(result.last_rows, ceiling / 2);
    EXPECT_LT(result.overflows, 8) << ceiling;
  }
}

TEST(BatchClimber, StaysSmallWhereGrowingGainsNothing) {
  EXPECT_LE(climb([](double rows) { return 0.01 * rows; }, 0, 1).most_rows, 8);
  EXPECT_LE(climb([](double rows) { return 60 * rows; }, 0, 1).most_rows, 3);
}

TEST(BatchClimber, ARowThatFitsNowhereLeavesNoCeiling) {
  BatchClimber climber(150);
  climber.overflowed(200);
  EXPECT_EQ(climber.most_bytes(), 100);
  climber.forget_overflows();
  EXPECT_GT(climber.most_bytes(), 1e6);
}

constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;

void load_narrow_children(ChildPlanner& planner) {
  for (std::uint32_t child = 1; planner.role_of(child) != ChildPlanner::Role::absent; ++child)
    planner.on_loaded(child, 1);
}

TEST(ChildPlanner, AFunctionWithOneThreadGetsAChildForEachCoreThatMemoryAllows) {
  ChildPlanner planner(16, 8 * gibibyte);
  planner.on_loaded(0, 1);
  planner.on_effort(0, {0.5, 0.5, 0, gibibyte});
  EXPECT_EQ(planner.role_of(1), ChildPlanner::Role::absent);
  planner.on_effort(0, {0.6, 0.6, 0, gibibyte});
  EXPECT_EQ(planner.role_of(0), ChildPlanner::Role::working);
  load_narrow_children(planner);
  EXPECT_EQ(planner.role_of(0), ChildPlanner::Role::absent);
  EXPECT_EQ(planner.width(), 4U);
  EXPECT_EQ(planner.cores_of(1), 4U);
}

TEST(ChildPlanner, AFunctionWithThreadsGetsWhicheverIsFaster) {
  for (const double narrow_speed : {20.0, 30.0}) {
    ChildPlanner planner(4, 64 * gibibyte);
    planner.on_loaded(0, 1);
    planner.on_effort(0, {10, 40, 1000, gibibyte});
    EXPECT_EQ(planner.role_of(1), ChildPlanner::Role::absent);
    planner.on_effort(0, {10, 40, 1000, gibibyte});
    load_narrow_children(planner);
    EXPECT_EQ(planner.role_of(0), ChildPlanner::Role::loaded);
    for (std::uint32_t child = 1; child <= 4; ++child)
      planner.on_effort(child, {5, 5, 5 * narrow_speed, gibibyte});
    EXPECT_EQ(planner.width(), 4 * narrow_speed > 100 ? 4U : 1U);
  }
}

TEST(ChildPlanner, TriesNarrowChildrenEarlyOnlyInAJobThatIsLongBesideTheirLoading) {
  for (const double seconds_left : {15.0, 100.0}) {
    ChildPlanner planner(4, 64 * gibibyte);
    planner.on_loaded(0, 5);
    planner.on_forecast(seconds_left);
    planner.on_effort(0, {1, 4, 100, gibibyte});
    EXPECT_EQ(planner.role_of(1), ChildPlanner::Role::absent);
    planner.on_effort(0, {5, 20, 500, gibibyte});
    EXPECT_EQ(planner.role_of(1),
              seconds_left == 100 ? ChildPlanner::Role::loaded : ChildPlanner::Role::absent);
  }
}

TEST(LargeItems, TriesGpusFirstAndFailsOnTheLargestDevice) {
  const std::vector<LargeItems::Candidate> devices{
      {DeviceId{0}, true, 8}, {DeviceId{1}, false, 512}, {DeviceId{2}, true, 80}};
  LargeItems items({5, 9});
  items.on_too_small(DeviceId{0});
  for (const DeviceId expected : {DeviceId{2}, DeviceId{1}}) {
    EXPECT_EQ(items.next_trial(devices).value().device, expected);
    EXPECT_FALSE(items.fits_nowhere());
    items.on_too_small(expected);
  }
  EXPECT_EQ(items.next_trial(devices).value().device, DeviceId{1});
  EXPECT_TRUE(items.fits_nowhere());
}

}  // namespace
}  // namespace yoke::detail
