#include <limits>

#include <gtest/gtest.h>

#include <yoke/scheduler/stage/stage_scheduler.hpp>

#include "scheduler/simulation.hpp"

namespace yoke::detail {
namespace {

using test::device;
using test::simulate;

constexpr EmulatedEvent hangs_at(double seconds) { return {seconds, 1, EmulatedFault::hang}; }

TEST(Adaptive, AllDevicesFinishTogether) {
  const auto run =
      simulate({device(700'000), device(250'000), device(50'000)}, {.items = 2'000'000});
  EXPECT_NEAR(run.seconds, 2, 0.01);
  for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(run[i].backed_up_items + run[i].returned_items, 0U);
}

TEST(Adaptive, ATaskTellsHowLongItsStageWillLastOnceASpeedIsKnown) {
  const auto first_forecast = [](double speed) {
    const StageSpec spec{.items = 6000, .devices = {{.least_items = 1, .profile = {speed, 0}}}};
    StageScheduler scheduler(spec, make_adaptive(), 7);
    return scheduler.take_decisions().tasks.at(0).stage_seconds_left;
  };
  EXPECT_EQ(first_forecast(0), 0);
  EXPECT_NEAR(first_forecast(100), 60, 1);
}

TEST(Adaptive, ThrottledDeviceRegainsItsShare) {
  // 400,000 items a second, less 240,000 during the one slow second.
  const auto run =
      simulate({device(300'000, {{0.5, 0.2}, {1.5, 1}}), device(100'000)}, {.items = 960'000});
  EXPECT_NEAR(run.seconds, 3, 0.02);
}

TEST(Adaptive, SlowDevicesStayOutOfTheTailEvenWithoutBackups) {
  const auto run = simulate({device(200), device(2), device(2)}, {.items = 350, .backups = false});
  EXPECT_LE(run.seconds, 350.0 / 200);
}

TEST(Adaptive, FindsOutThatASlowTaskIsAllFixedCost) {
  // A task for each item would take 4.5 s.
  const auto run = simulate({{SiteId{}, {1e6, 0.015}}}, {.items = 300});
  EXPECT_LT(run.seconds, 0.15);
  EXPECT_NEAR(run[0].profile.fixed_seconds, 0.015, 1e-4);
}

TEST(Adaptive, JobDoesNotWaitForAHopelessDevice) {
  const auto run = simulate({device(1000), device(0.001)}, {.items = 1000});
  EXPECT_NEAR(run.seconds, 1, 0.01);
  EXPECT_EQ(run[1].backed_up_items, 1U);
}

TEST(Adaptive, WorkOfAHungDeviceIsDoneLongBeforeItsTimeout) {
  const auto run = simulate({device(100'000), device(100'000, {hangs_at(1)})}, {.items = 400'000});
  EXPECT_NEAR(run.seconds, 3, 0.06);
  EXPECT_TRUE(run.commits_each_once(400'000));
}

TEST(Adaptive, BackupThatHangsGetsABackupToo) {
  const auto run = simulate(
      {device(10), device(100, {hangs_at(0)}), device(100, {hangs_at(0.925)})}, {.items = 102});
  EXPECT_LT(run.seconds, 2);
}

TEST(Adaptive, WithoutBackupsOnlyTheTimeoutEndsAHang) {
  const auto run = simulate({device(100'000), device(100'000, {hangs_at(1)})},
                            {.items = 400'000, .timeout_seconds = 50, .backups = false});
  EXPECT_NEAR(run.seconds, 51, 0.2);
  EXPECT_EQ(run[1].backed_up_items, 0U);
}

TEST(Adaptive, TakesQueuedWorkBackFromADeviceThatSlowsDown) {
  // It does 5,000,000 items in 50 s and 2,000 a second after that, beside the other's 100,000.
  const auto run = simulate({device(100'000), device(100'000, {{50, 0.02}})},
                            {.items = 15'100'000, .backups = false});
  EXPECT_NEAR(run.seconds, 100, 0.5);
  EXPECT_GT(run[1].returned_items, 0U);
}

TEST(Adaptive, ProbesADeviceThatItHadWrittenOff) {
  // Each of its first two items takes 3 s, and so would outlast the job. Then it is fast.
  const auto run =
      simulate({device(100), device(10'000, {{0, 1.0 / 30'000}, {6, 1}})}, {.items = 850});
  EXPECT_GT(run[1].committed_items, 100U);
  EXPECT_LT(run.seconds, 7);
}

TEST(Adaptive, CostlyItemsDoNotCountAgainstTheDevicesThatMeetThem) {
  struct Watcher final : Policy {
    std::unique_ptr<Policy> adaptive = make_adaptive();
    double* dearest = nullptr;
    double* speed_there = nullptr;

    std::uint64_t next_task_items(const StageView& stage, DeviceId id) override {
      if (stage.offer.range.begin > 6'300'000 && stage.offer.range.begin < 6'400'000) {
        *dearest = stage.offer.cost;
        *speed_there = stage.total_speed;
      }
      return adaptive->next_task_items(stage, id);
    }
  };
  double dearest = 0;
  double speed_there = 0;
  auto watcher = std::make_unique<Watcher>();
  watcher->dearest = &dearest;
  watcher->speed_there = &speed_there;
  simulate(std::vector(5, device(40'000)), {.items = 10'000'000, .shape = WorkShape::spike},
           std::move(watcher));
  // The items before the spike cost 1 / 1.95 of a unit, and those in it twenty times that.
  EXPECT_NEAR(dearest, 20, 2);
  EXPECT_NEAR(speed_there, 200'000 * 1.95, 40'000);
}

TEST(Adaptive, CostHintsKeepCostlyItemsFromASlowDevice) {
  // An item of the spike takes the slow device 10 s, and the whole job should take 4.
  const std::vector devices{device(100), device(1)};
  SimulatedJob job{.items = 400, .shape = WorkShape::spike, .backups = false};
  EXPECT_GT(simulate(devices, job).seconds, 10);
  job.hints = std::make_shared<CostHints>(
      400, [](std::uint64_t item) { return item >= 240 && item < 260 ? 20.0 : 1.0; });
  EXPECT_LT(simulate(devices, job).seconds, 4.05);
}

TEST(Adaptive, WideDevicesFinishItemsOfRisingCost) {
  for (std::uint64_t items = 1000; items < 1100; ++items) {
    std::vector devices(2, device(1000));
    for (SimulatedDevice& wide : devices) wide.least_items = 4;
    const auto hints = std::make_shared<CostHints>(
        items, [](std::uint64_t item) { return static_cast<double>(item) + 0.5; });
    const auto run = simulate(devices, {.items = items, .shape = WorkShape::ramp, .hints = hints});
    EXPECT_NEAR(run.seconds, static_cast<double>(items) / 2000, 0.012);
  }
}

TEST(Adaptive, WrongCostHintsCostLittle) {
  const SimulatedJob job{.items = 800'000,
                         .hints = std::make_shared<CostHints>(800'000, [](std::uint64_t item) {
                           return item / 50'000 % 2 == 0 ? 10.0 : 1.0;
                         })};
  EXPECT_NEAR(simulate({device(300'000), device(100'000)}, job).seconds, 2, 0.04);
}

TEST(Adaptive, DevicesWorkOnWhatTheirRankHolds) {
  const std::vector<SimulatedDevice> devices{{SiteId{0}, {100'000}}, {SiteId{1}, {100'000}}};
  const SimulatedJob job{.items = 400'000,
                         .item_bytes = 100,
                         .holdings = {{200'000, SiteId{1}}, {400'000, SiteId{0}}}};
  const auto run = simulate(devices, job, make_adaptive(), {.shipping_bytes_per_second = 1e6});
  EXPECT_NEAR(run.seconds, 2, 0.02);
  EXPECT_LT(run[0].shipped_items + run[1].shipped_items, 1000U);
}

TEST(Adaptive, FastDeviceBehindASlowLinkTakesOnlyWhatTheLinkCarries) {
  // The fast one has done its own items after 0.1 s, and then gets 10,000 a second.
  const std::vector<SimulatedDevice> devices{{SiteId{0}, {100'000}}, {SiteId{1}, {1'000'000}}};
  const SimulatedJob job{.items = 429'000,
                         .item_bytes = 100,
                         .holdings = {{100'000, SiteId{1}}, {429'000, SiteId{0}}}};
  const auto run = simulate(devices, job, make_adaptive(), {.shipping_bytes_per_second = 1e6});
  EXPECT_NEAR(run.seconds, 3, 0.03);
  EXPECT_NEAR(static_cast<double>(run[1].shipped_items), 29'000, 1500);
}

TEST(Profiles, LetAJobStartWithFewerTasks) {
  const std::vector<SimulatedDevice> devices{{SiteId{0}, {400'000, 2e-3}},
                                             {SiteId{1}, {100'000, 2e-3}}};
  Simulator simulator(devices, {});
  const auto first = test::run_on(simulator, {.items = 250'000}, make_adaptive());
  EXPECT_NEAR(first[0].profile.items_per_second, 400'000, 20'000);
  const auto second = test::run_on(simulator, {.items = 250'000}, make_adaptive());
  EXPECT_LT(second[0].tasks, first[0].tasks);
  EXPECT_LT(second.seconds, first.seconds);
}

TEST(Profiles, ThatAreAbsurdCostAFewTasks) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::vector absurd{0.0, -1.0, 1e-300, 1e-3, 1e3, 1e9, 1e300, infinity, -infinity * 0};
  for (const double speed : absurd) {
    for (const double fixed : absurd) {
      for (const std::size_t wrong : {0U, 1U, 2U}) {
        SimulatedJob job{.items = 1'000'000,
                         .profiles = {{400'000, 2e-5}, {90'000, 2e-5}, {10'000, 2e-5}}};
        job.profiles[wrong] = {speed, fixed};
        EXPECT_NEAR(simulate({device(400'000), device(90'000), device(10'000)}, job).seconds, 2,
                    0.03)
            << speed << " items a second and " << fixed << " s for device " << wrong;
      }
    }
  }
}

TEST(CachedPasses, MoveNothingForAWrongProfile) {
  Simulator simulator({device(400'000), device(400'000)}, {});
  SimulatedJob job{.items = 40'000, .item_bytes = 16, .cached = true};
  for (int pass = 0; pass < 10; ++pass) test::run_on(simulator, job, make_adaptive());
  job.profiles = {{400'000, 0}, {10, 0}};
  for (const SimulatedWork& work : test::run_on(simulator, job, make_adaptive()).devices) {
    EXPECT_EQ(work.cache_misses, 0U);
  }
}

TEST(CachedPasses, GoOnWithoutADeviceThatHangs) {
  Simulator simulator({device(400'000), device(400'000, {hangs_at(0.52)})}, {});
  const SimulatedJob job{.items = 40'000, .item_bytes = 16, .cached = true};
  for (int pass = 0; pass < 22; ++pass) {
    ASSERT_TRUE(test::run_on(simulator, job, make_adaptive()).commits_each_once(40'000));
  }
  // Ten passes of 0.05 s, twelve of 0.1 s, and a wait of a little over 2 s.
  EXPECT_LT(simulator.now(), 4.5);
}

}  // namespace
}  // namespace yoke::detail
