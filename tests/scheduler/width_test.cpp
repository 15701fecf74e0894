// Devices that run many items in the time of one, as GPUs do.

#include <algorithm>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include <yoke/scheduler/model/batch_sizer.hpp>

#include "scheduler/simulation.hpp"

namespace yoke::detail {
namespace {

constexpr std::uint64_t plenty = std::uint64_t{1} << 40;
constexpr BatchLimits gpu_limits{
    .most_bytes = 64 << 20, .target_seconds = 0.1, .timeout_seconds = 600, .may_be_wide = true};

using BatchSeconds = std::function<double(double items)>;

BatchSeconds wide(double latency_seconds, double width) {
  return [=](double items) { return latency_seconds * std::max(items / width, 1.0); };
}

struct Batches {
  std::vector<std::uint64_t> items;
  double longest_seconds = 0;
};

/// Runs `count` batches of 8-byte items, with `ahead` of them cut before the oldest is observed.
Batches run_batches(BatchSizer& sizer, const BatchSeconds& seconds_of, std::size_t count,
                    std::size_t ahead = 1) {
  Batches done;
  std::deque<std::uint64_t> cut;
  while (done.items.size() < count) {
    while (cut.size() < ahead && (cut.empty() || !sizer.is_trial(cut.back()))) {
      cut.push_back(sizer.next(plenty));
    }
    const std::uint64_t items = done.items.emplace_back(cut.front());
    cut.pop_front();
    const double seconds = seconds_of(static_cast<double>(items));
    done.longest_seconds = std::max(done.longest_seconds, seconds);
    sizer.observe(items, 8 * items, seconds);
  }
  return done;
}

TEST(WideBatches, FillTheDeviceWithinSixBatchesAndSettleAtAFewLatencies) {
  for (const double latency : {0.5, 2.0, 3.0, 15.0}) {
    for (const std::size_t ahead : {1U, 30U}) {
      BatchSizer sizer(gpu_limits);
      const Batches done = run_batches(sizer, wide(latency, 20'000), 80, ahead);
      for (std::size_t i = 5; i < done.items.size(); ++i) {
        ASSERT_GE(done.items[i], 20'000U) << "batch " << i << " at " << latency << " s";
      }
      EXPECT_LE(static_cast<double>(done.items.back()) / 20'000 * latency,
                std::max(4 * latency, 5.0));
    }
  }
}

TEST(WideBatches, GrowThoughEachWaitsForItsSlowestItem) {
  const auto uneven = [](double items) {
    return wide(items < 2 ? 3 : items < 32 ? 5.5 : 9, 20'000)(items);
  };
  BatchSizer sizer(gpu_limits);
  EXPECT_GE(run_batches(sizer, uneven, 8).items.back(), 20'000U);
}

TEST(WideBatches, StayWideWhenItemsBecomeSlow) {
  for (const auto& [before, after] : {std::pair{1e-4, 3.0}, {1e-3, 0.22}, {3.0, 14.0}}) {
    BatchSizer sizer(gpu_limits);
    run_batches(sizer, wide(before, 20'000), 20);
    EXPECT_GE(run_batches(sizer, wide(after, 20'000), 40).items.back(), 20'000U) << after << " s";
  }
}

TEST(WideBatches, AreNotShrunkByBatchesThatWereCutEarlier) {
  BatchSizer sizer(gpu_limits);
  run_batches(sizer, wide(8, 20'000), 4);
  const std::uint64_t grown = sizer.next(plenty);
  for (const std::uint64_t items : {1024U, 64U, 64U, 4U, 1U, 1U}) {
    sizer.observe(items, 8 * items, 8);
    EXPECT_GE(sizer.next(plenty), grown);
  }
}

TEST(WideBatches, RegrowAfterAnOverflowOnlyAsLargeOnesFit) {
  BatchSizer sizer(gpu_limits);
  run_batches(sizer, wide(1e-4, 1), 10);
  sizer.overflowed(100);
  for (int batch = 0; batch < 30; ++batch) sizer.observe(16, 128, 16e-4);
  EXPECT_EQ(sizer.next(plenty), 50U);
  EXPECT_GT(run_batches(sizer, wide(1e-4, 1), 30).items.back(), 100U);
}

TEST(WideBatches, StayNearASecondUnderAWatchdog) {
  BatchLimits limits = gpu_limits;
  limits.watchdog_seconds = 1;
  for (const double latency : {0.01, 0.3, 0.9, 1.5}) {
    BatchSizer sizer(limits);
    const Batches done = run_batches(sizer, wide(latency, 20'000), 25);
    EXPECT_LE(done.longest_seconds, std::max(2.5 * latency, 1.0));
    EXPECT_GE(done.items.back(), 20'000U) << latency << " s";
    EXPECT_LE(static_cast<double>(done.items.back()) / 20'000 * latency,
              std::max(1.25 * latency, 1.0));
  }
  // Two of these in turn might be more than the watchdog allows.
  BatchSizer sizer(limits);
  EXPECT_EQ(std::ranges::max(run_batches(sizer, wide(3, 20'000), 25).items), 1U);
}

TEST(WideBatches, NeverRiskTheTimeout) {
  for (const double latency : {3.0, 40.0, 140.0, 290.0, 590.0}) {
    for (const double width : {1, 4, 70, 20'000}) {
      BatchSizer sizer(gpu_limits);
      const Batches done = run_batches(sizer, wide(latency, width), 40, 3);
      EXPECT_LE(done.longest_seconds, std::max(latency, 300.0));
      EXPECT_TRUE(latency > 150 || static_cast<double>(done.items.back()) >= width);
    }
  }
}

TEST(NarrowBatches, OfACpuThreadHoldOneSlowItem) {
  BatchSizer sizer({.most_bytes = 1 << 20, .target_seconds = 0.1});
  EXPECT_EQ(std::ranges::max(run_batches(sizer, wide(3, 1), 40).items), 1U);
}

TEST(NarrowBatches, OfAGpuThatOneItemFillsAreSeldomProbed) {
  BatchSizer sizer(gpu_limits);
  const Batches done = run_batches(sizer, wide(3, 1), 100);
  EXPECT_LE(std::ranges::max(done.items), 4U);
  EXPECT_GE(std::ranges::count(done.items, 1U), 88);
}

TEST(EmulatedTiming, ABatchNarrowerThanTheDeviceTakesAsLongAsAFullOne) {
  const auto seconds = [](std::uint64_t items, double work) {
    EmulatedTiming timing({.work_per_second = 50, .overhead_seconds = 0, .width = 100}, {});
    return timing.enqueue({.work = work, .items = items}).at;
  };
  EXPECT_DOUBLE_EQ(seconds(1, 1), 2);
  EXPECT_DOUBLE_EQ(seconds(100, 100), 2);
  EXPECT_DOUBLE_EQ(seconds(300, 300), 6);
  EXPECT_DOUBLE_EQ(seconds(10, 30), 6);
}

SimulatedDevice wide_device(double latency_seconds, std::uint64_t width) {
  return {SiteId{1},
          {.work_per_second = static_cast<double>(width) / latency_seconds, .width = width}};
}

/// Each job would take 600 s if its devices were full from start to end.
TEST(WideDevices, ShowTheirLatencyThoughALoneCheapItemDoesNot) {
  FixedCost cost;
  for (const TaskSample task :
       {TaskSample{1, 0.04}, {4, 0.5}, {64, 0.78}, {140, 0.6}, {308, 0.64}, {1, 0.03}})
    cost.observe(task);
  EXPECT_DOUBLE_EQ(cost.seconds(), 0.6);
  cost.observe({500, 0.3});
  EXPECT_DOUBLE_EQ(cost.seconds(), 0.3);
}

TEST(WideDevices, ComeToUseTheirWidth) {
  SimulatedDevice cpu = test::device(16);
  cpu.least_items = 16;
  const std::vector<std::vector<SimulatedDevice>> clusters{
      {wide_device(3, 20'000)},
      {wide_device(3, 20'000), cpu},
      {wide_device(3, 20'000), wide_device(6, 5000), wide_device(1, 300), cpu}};
  for (const auto& devices : clusters) {
    for (const double noise : {0.0, 0.05}) {
      const auto items = static_cast<std::uint64_t>(test::work_by(devices, 600));
      Simulator simulator(devices, {.noise = noise});
      // The second job starts from the first one's profiles.
      for (int job = 0; job < 2; ++job) {
        const auto run = test::run_on(simulator, {.items = items}, make_adaptive());
        EXPECT_TRUE(run.commits_each_once(items));
        EXPECT_LT(run.seconds, 600 / 0.92) << devices.size() << " devices, noise " << noise;
      }
    }
  }
}

TEST(WideDevices, UseTheirWidthUnderEveryPolicy) {
  const std::vector devices(2, wide_device(3, 20'000));
  for (const auto& make : std::vector<std::function<std::unique_ptr<Policy>()>>{
           make_equal, [] { return make_proportional(); }, [] { return make_queue(); },
           [] { return make_factoring(); }}) {
    EXPECT_LT(test::simulate(devices, {.items = 8'000'000}, make()).seconds, 600 / 0.85);
  }
}

}  // namespace
}  // namespace yoke::detail
