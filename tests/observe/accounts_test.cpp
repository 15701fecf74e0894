// The arithmetic behind the summary, on runs that were worked out by hand.

#include <cmath>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <yoke/scheduler/simulator/simulator.hpp>

#include "report/rank_clocks.hpp"
#include "report/report.hpp"

namespace yoke::detail {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

DeviceAccount worked(double from, double to, double items) {
  return {.first_start = from,
          .last_end = to,
          .finished_work = items,
          .compute_seconds = to - from,
          .settled = {.busy_seconds = to - from}};
}

TEST(TimeBudget, AnEqualSplitHasTheIdealTimeAsItsWork) {
  // At 300 and 100 items a second, 600 items could take 1.5 s.
  const std::vector devices{worked(0, 1, 300), worked(0, 3, 300)};
  const StageBudget stage = divide_stage(devices, 0, 3);
  EXPECT_DOUBLE_EQ(stage.budget[Use::work], 1.5);
  EXPECT_DOUBLE_EQ(stage.budget[Use::tail], 1.5);
  EXPECT_THAT(stage.work_seconds, ElementsAre(0.75, 0.75));
}

TEST(TimeBudget, CountsTheThreadsOfACpuThatGotNoItem) {
  std::vector devices{worked(0, 2, 8), DeviceAccount{}};
  devices[0].threads = 4;
  devices[1].threads = 12;
  EXPECT_DOUBLE_EQ(divide_stage(devices, 0, 2, 1).budget.share(Use::work), 0.25);
}

TEST(TimeBudget, EverySecondHasOneUse) {
  DeviceAccount device = worked(1, 30, 100);
  device.settled = {
      .busy_seconds = 25, .copy_seconds = 2, .redone_seconds = 3, .host_wait_seconds = 1.5};
  device.left_at = 35;
  device.idle_thread_seconds = 0.5;
  EXPECT_THAT(divide_stage({&device, 1}, 0, 41).budget.seconds,
              testing::Pointwise(testing::DoubleEq(), {20., 1., 1.5, 2., 2., 5., 3., 6., 0., 0.5}));
}

/// Each device has one speed for each second.
RunReport run_at(const std::vector<std::vector<double>>& speeds) {
  RunReport report;
  JobReport& job = report.jobs.emplace_back();
  job.name = "Job";
  job.policy = "adaptive";
  job.items = 1'000'000;
  job.seconds = 10;
  for (const std::vector<double>& by_second : speeds) {
    report.roster.devices.emplace_back();
    SpeedHistory& history = job.devices.emplace_back().map.speeds;
    for (std::size_t task = 0; task < 4 * by_second.size(); ++task) {
      const double speed = by_second[task / 4];
      history.add({static_cast<double>(task) / 4, speed / 4, 0.25, LogMoments::of(1 / speed)});
    }
  }
  return report;
}

TEST(Slowdowns, NameTheDeviceTheTimeAndTheFactor) {
  const auto found = find_slowdowns(run_at({{50, 50, 50, 50, 50}, {400, 400, 100, 100, 400}}));
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].device, DeviceId{1});
  EXPECT_DOUBLE_EQ(found[0].from_seconds, 2);
  EXPECT_DOUBLE_EQ(found[0].speed_factor, 0.25);
}

TEST(Slowdowns, AreNotItemsThatSlowEveryDevice) {
  EXPECT_THAT(find_slowdowns(run_at({{40, 40, 10, 10}, {400, 400, 100, 100}})), IsEmpty());
  EXPECT_THAT(find_slowdowns(run_at({{40, 40, 10, 10}, {400, 400, 250, 250}})), IsEmpty());
}

/// Of `items` on three simulated CPUs of four threads. They take 0.05 to 2 s or, with a heavy tail,
/// 30 ms in the mean.
std::vector<Slowdown> slowdowns_in_sweep(std::uint64_t seed, std::uint64_t items,
                                         bool has_heavy_tail,
                                         std::vector<EmulatedEvent> events_of_last = {}) {
  std::mt19937_64 random(seed);
  const auto cost = [&](std::uint64_t) {
    return has_heavy_tail ? std::lognormal_distribution(0.0, 1.5)(random)
                          : std::pow(40, std::generate_canonical<double, 53>(random));
  };
  const double speed = 4 / (has_heavy_tail ? 0.03 : 0.53);
  std::vector<SimulatedDevice> cpus(3, {.speeds = {.work_per_second = speed, .threads = 4}});
  cpus.back().events = std::move(events_of_last);
  Simulator simulator(cpus, {});
  simulator.submit({.items = items, .costs = std::make_shared<CostHints>(items, cost)});
  const SimulatedResult result = simulator.run().front();
  RunReport report = run_at({{}, {}, {}});
  for (std::size_t i = 0; i < cpus.size(); ++i)
    report.jobs[0].devices[i].map = result.devices[i].totals;
  return find_slowdowns(report);
}

TEST(Slowdowns, AreNotDearItemsThatOneDeviceMetByChance) {
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    EXPECT_THAT(slowdowns_in_sweep(seed, 50 << seed % 5, false), IsEmpty()) << seed;
    EXPECT_THAT(slowdowns_in_sweep(seed, 250 << seed % 5, true), IsEmpty()) << seed;
  }
}

TEST(Slowdowns, ShowThroughUnevenItems) {
  int named = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const auto found =
        slowdowns_in_sweep(seed, 600, false, {{.at_seconds = 12, .speed_factor = 0.25}});
    for (const Slowdown& slow : found) EXPECT_EQ(slow.device, DeviceId{2}) << seed;
    named += found.empty() ? 0 : 1;
  }
  EXPECT_GE(named, 90);
}

TEST(Slowdowns, AreNotWaitsForTheHost) {
  RunReport report = run_at({{50, 50, 50, 50, 50}, {400, 400, 100, 100, 400}});
  report.jobs[0].devices[1].feeding = {.task_seconds = 5, .host_wait_seconds = 1.5};
  EXPECT_THAT(find_slowdowns(report), IsEmpty());
}

TEST(Slowdowns, NeedAnotherDeviceToCompareWith) {
  EXPECT_THAT(find_slowdowns(run_at({{400, 400, 100, 100}})), IsEmpty());
}

TimeBudget losing(Use use, double seconds) {
  TimeBudget budget;
  budget[Use::work] = 10 - seconds;
  budget[use] = seconds;
  return budget;
}

TEST(Advice, NeedsALargeLossAndItsCause) {
  RunReport report = run_at({{1}, {1}});
  EXPECT_THAT(advise(report, losing(Use::tail, 5)), IsEmpty());
  report.jobs[0].policy = "equal";
  EXPECT_THAT(advise(report, losing(Use::tail, 0.5)), IsEmpty());
  EXPECT_THAT(advise(report, losing(Use::tail, 5)), ElementsAre(HasSubstr("policy equal")));
  report.jobs[0].items = 3;
  EXPECT_THAT(advise(report, losing(Use::tail, 5)), ElementsAre(HasSubstr("3 items")));
}

TEST(Advice, NamesWhatLeftThreadsIdle) {
  RunReport report = run_at({{1}});
  report.roster.devices[0].info.threads = 64;
  const TimeBudget idle = losing(Use::idle_threads, 5);
  EXPECT_THAT(advise(report, idle), IsEmpty());
  report.jobs[0].items = 200;
  EXPECT_THAT(advise(report, idle), ElementsAre(HasSubstr("item_cost")));
  report.jobs[0].has_cost_hint = true;
  EXPECT_THAT(advise(report, idle), ElementsAre(HasSubstr("more and smaller items")));
  report.jobs[0].is_blocking = true;
  EXPECT_THAT(advise(report, idle), ElementsAre(HasSubstr("1 of its 64 threads")));
}

TEST(Advice, OffersTheCacheOnlyToAJobThatRepeats) {
  RunReport report = run_at({{1}});
  const TimeBudget copies = losing(Use::copies, 5);
  EXPECT_THAT(advise(report, copies), ElementsAre(testing::Not(HasSubstr("cluster.cache"))));
  report.jobs.assign(3, JobReport(report.jobs[0]));
  EXPECT_THAT(advise(report, copies), ElementsAre(HasSubstr("cluster.cache")));
}

TEST(Timeline, StaysSmallAndKeepsItsTotals) {
  Timeline timeline(100);
  for (int task = 0; task < 100'000; ++task)
    timeline.add(
        {.from_seconds = 1.0 * task, .to_seconds = task + 1.0, .items = 7, .busy_seconds = 0.5});
  WorkSpan all;
  for (const WorkSpan& span : timeline.spans()) {
    EXPECT_EQ(span.from_seconds, all.to_seconds);
    all.to_seconds = span.to_seconds;
    all.items += span.items;
    all.busy_seconds += span.busy_seconds;
  }
  EXPECT_LE(timeline.spans().size(), 100U);
  EXPECT_EQ(all.items, 700'000U);
  EXPECT_EQ(all.busy_seconds, 50'000);
}

TEST(RankClocks, TheFastestMessageSetsTheOffset) {
  // The rank's clock is 1000 s ahead.
  RankClocks clocks;
  clocks.on_message(Rank{1}, 1001, 1.5);
  clocks.on_message(Rank{1}, 1002, 2.001);
  clocks.on_message(Rank{1}, 1003, 3.3);
  EXPECT_NEAR(clocks.to_master(Rank{1}, 1002.5), 2.5, 0.002);
}

}  // namespace
}  // namespace yoke::detail
