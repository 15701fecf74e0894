#include <algorithm>

#include <gtest/gtest.h>

#include <yoke/scheduler/model/batch_sizer.hpp>
#include <yoke/scheduler/model/cost_hints.hpp>
#include <yoke/scheduler/model/emulated_timing.hpp>
#include <yoke/scheduler/model/item_costs.hpp>
#include <yoke/scheduler/model/speed_history.hpp>
#include <yoke/scheduler/model/speed_model.hpp>

namespace yoke::detail {
namespace {

TEST(SpeedModel, SeparatesTheFixedCostFromTheSpeed) {
  SpeedModel model;
  for (const double items : {1, 8, 64, 512, 4096}) model.observe(items, 0.002 + items / 50'000);
  EXPECT_NEAR(model.fixed_seconds(), 0.002, 1e-9);
  EXPECT_NEAR(model.speed(), 50'000, 1e-3);
}

TEST(SpeedModel, ThroughputIsWhatWasSeenWhereAllOfATaskLooksFixed) {
  SpeedModel model;
  model.observe(1, 0.3);
  model.observe(4, 0.04);
  EXPECT_NEAR(model.throughput(), 100, 10);
}

SpeedModel steady_at_100000() {
  SpeedModel model;
  model.observe(1, 1e-5);
  for (int task = 0; task < 20; ++task) model.observe(1000, 0.01);
  return model;
}

TEST(SpeedModel, FollowsAChangeWithinTwoTasks) {
  for (const double seconds : {0.04, 0.0025}) {
    SpeedModel model = steady_at_100000();
    for (int task = 0; task < 2; ++task) model.observe(1000, seconds);
    EXPECT_NEAR(model.speed(), 1000 / seconds, 1);
  }
}

TEST(SpeedModel, IgnoresOneOutlierButSizesTheNextTaskWithCare) {
  SpeedModel model = steady_at_100000();
  model.observe(1000, 1);
  EXPECT_NEAR(model.speed(), 100'000, 1);
  EXPECT_NEAR(model.cautious_speed(), 1000, 1);
  model.observe(1000, 0.01);
  EXPECT_NEAR(model.cautious_speed(), 100'000, 1);
}

TEST(SpeedModel, SlowFirstLaunchIsNotTakenForTheFixedCost) {
  SpeedModel model;
  model.observe(1, 0.5);
  for (const double items : {4, 64, 1024}) model.observe(items, 1e-4 + items / 1e6);
  EXPECT_NEAR(model.fixed_seconds(), 1e-4, 5e-6);
  EXPECT_NEAR(model.speed(), 1e6, 1e4);
}

TEST(ItemCosts, RiseWhenMostDevicesAgreeAndNotWhenOneRepeatsItself) {
  ItemCosts costs(3);
  for (std::uint32_t i = 0; i < 3; ++i) costs.observe(DeviceId{i}, i, 1);
  for (std::uint64_t position = 10; position < 15; ++position)
    costs.observe(DeviceId{0}, position, 9);
  EXPECT_EQ(costs.at(20), 1);
  costs.observe(DeviceId{1}, 16, 9);
  EXPECT_EQ(costs.at(20), 9);
  EXPECT_EQ(costs.at(0), 1);
}

TEST(CostHints, AverageOneUnitAndInvert) {
  const CostHints hints(4, [](std::uint64_t item) { return item == 2 ? 50.0 : 10.0; });
  EXPECT_DOUBLE_EQ(hints.work_in({0, 4}), 4);
  EXPECT_DOUBLE_EQ(hints.work_in({2, 3}), 2.5);
  EXPECT_DOUBLE_EQ(hints.items_in(1, 3), 2);
  EXPECT_DOUBLE_EQ(hints.items_in(2, 1.25), 0.5);
}

TEST(CostHints, SampleAHugeInput) {
  constexpr std::uint64_t items = std::uint64_t{1} << 62;
  std::uint64_t calls = 0;
  const CostHints hints(items, [&](std::uint64_t item) {
    ++calls;
    return item < items / 2 ? 1e308 : 0.5e308;
  });
  EXPECT_LE(calls, 1U << 20);
  EXPECT_NEAR(hints.work_in({0, items / 2}) / hints.work_in({items / 2, items}), 2, 1e-6);
}

TEST(SpeedHistory, KeepsTheChangesThatMatter) {
  SpeedHistory history;
  for (int task = 0; task < 300; ++task) {
    const double noise = task % 2 == 0 ? 1.2 : 0.8;
    history.add({task * 0.01, noise * (task >= 100 && task < 200 ? 10 : 100), 0.01});
  }
  const auto slow = std::ranges::min(history.spans(), {}, &SpeedHistory::Span::items_per_second);
  EXPECT_LE(history.spans().size(), 12U);
  EXPECT_NEAR(slow.items_per_second(), 1000, 200);
  EXPECT_NEAR(slow.from_seconds + slow.seconds / 2, 1.5, 0.5);
}

TEST(BatchSizer, GrowsToTheByteLimitAndHalvesOnOverflow) {
  BatchSizer sizer({.first_items = 1, .most_bytes = 8000, .target_seconds = 1});
  for (int batch = 0; batch < 5; ++batch) {
    const std::uint64_t items = sizer.next(1'000'000);
    sizer.observe(items, 8 * items, 1e-6);
  }
  EXPECT_EQ(sizer.next(1'000'000), 1000U);
  EXPECT_EQ(sizer.next(1010), 505U);
  sizer.overflowed(1000);
  EXPECT_EQ(sizer.next(1'000'000), 500U);
}

TEST(BatchSizer, DoesNotCollapseWhenEveryBatchIsSlow) {
  BatchSizer sizer({.first_items = 1, .most_bytes = 8000, .target_seconds = 0.01});
  for (int batch = 0; batch < 5; ++batch) {
    const std::uint64_t items = sizer.next(1'000'000);
    sizer.observe(items, 8 * items, 0.05);
  }
  EXPECT_EQ(sizer.next(1'000'000), 1000U);
}

TEST(WorkShape, MatchesItsDefinitionItemByItem) {
  constexpr std::uint64_t total = 1013;
  double ramp = 0;
  double spike = 0;
  for (std::uint64_t i = 0; i < total; ++i) {
    ramp += 2 * (static_cast<double>(i) + 0.5) / total;
    spike += (100 * i >= 60 * total && 100 * i < 65 * total ? 20 : 1) / 1.95;
    ASSERT_NEAR(work_in(WorkShape::ramp, {0, i + 1}, total), ramp, 1e-9);
    ASSERT_NEAR(work_in(WorkShape::spike, {0, total}, total) -
                    work_in(WorkShape::spike, {i + 1, total}, total),
                spike, 1e-9);
  }
}

TEST(EmulatedTiming, CopiesOverlapCompute) {
  EmulatedTiming timing(
      {.work_per_second = 10, .overhead_seconds = 0.5, .link_bytes_per_second = 100}, {});
  EXPECT_DOUBLE_EQ(timing.enqueue({0, 100, 20, 50}).at, 1 + 2.5 + 0.5);
  EXPECT_DOUBLE_EQ(timing.enqueue({0, 100, 20, 50}).at, 1 + 2.5 + 2.5 + 0.5);
}

TEST(EmulatedTiming, EventsTakeEffectInsideABatch) {
  EmulatedTiming timing({.work_per_second = 10, .overhead_seconds = 0},
                        {{9, 1, EmulatedFault::error}, {1, 0.5}, {3, 0}, {5, 2}});
  EXPECT_DOUBLE_EQ(timing.enqueue({0, 0, 40}).at, 6);  // 10, then 10, a pause, and 20
  const EmulatedTiming::Outcome failed = timing.enqueue({0, 0, 1000});
  EXPECT_EQ(failed.fault, EmulatedFault::error);
  EXPECT_DOUBLE_EQ(failed.at, 9);
}

std::uint32_t streams_after(StreamTuner& tuner, const BatchTimes& times) {
  for (int batch = 0; batch < 20; ++batch) tuner.observe(times);
  return tuner.streams();
}

TEST(StreamTuner, HasAStreamForEachBusyEngineAndOneToSpare) {
  StreamTuner tuner;
  EXPECT_EQ(streams_after(tuner, {.compute_seconds = 1e-3}), 2U);
  EXPECT_EQ(streams_after(tuner, {.upload_seconds = 1, .compute_seconds = 1}), 3U);
  EXPECT_EQ(streams_after(tuner, {1, 1, 1, 1}), StreamTuner::most_streams);
  EXPECT_EQ(streams_after(tuner, {.upload_seconds = 1, .compute_seconds = 0.01}), 2U);
}

TEST(StreamTuner, HasOneStreamWhereASecondWouldHideNothing) {
  StreamTuner tuner;
  EXPECT_EQ(streams_after(tuner, {.upload_seconds = 1e-5, .compute_seconds = 0.1}), 1U);
  EXPECT_EQ(streams_after(tuner, {.upload_seconds = 0.01, .compute_seconds = 0.1}), 2U);
}

TEST(StreamTuner, SettlesAtAThresholdAndIgnoresOneOddBatch) {
  StreamTuner tuner;
  streams_after(tuner, {.upload_seconds = 0.6, .compute_seconds = 1});
  for (int batch = 0; batch < 200; ++batch) {
    const double upload = batch == 100 ? 0 : batch / 10 % 2 == 0 ? 0.5 : 0.7;
    tuner.observe({.upload_seconds = upload, .compute_seconds = 1});
    ASSERT_EQ(tuner.streams(), 3U) << "batch " << batch;
  }
}

TEST(StreamTuner, KeepsAFixedCountAndShortensBatchesOnlyWhereCopiesOverlap) {
  StreamTuner tuner(7);
  EXPECT_EQ(streams_after(tuner, {.compute_seconds = 1}), 7U);
  const double plain_seconds = tuner.batch_seconds();
  EXPECT_EQ(streams_after(tuner, {.upload_seconds = 1, .compute_seconds = 1}), 7U);
  EXPECT_LT(tuner.batch_seconds(), plain_seconds);
}

}  // namespace
}  // namespace yoke::detail
