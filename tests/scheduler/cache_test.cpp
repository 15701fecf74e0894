#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include <yoke/scheduler/stage/stage_scheduler.hpp>

#include "scheduler/simulation.hpp"

namespace yoke::detail {
namespace {

struct ModelDevice {
  double speed = 0;
  double load_seconds = 1e-6;
  std::uint64_t room_items = 1'000'000'000;
  bool takes_part = true;
  /// It is lost when its first task after this many items would end.
  std::uint64_t fails_after_items = 1'000'000'000;
  /// Its next task takes this much longer.
  double hiccup_seconds = 0;
  std::set<std::pair<std::uint64_t, std::uint64_t>> held{};
};

struct Pass {
  double seconds = 0;
  std::uint64_t loaded_items = 0;
  std::uint64_t urgent_tasks = 0;
  std::vector<std::uint64_t> items;
};

/// Runs passes in virtual time on devices that keep whole blocks of up to 500 items.
class Model {
 public:
  Model(std::uint64_t items, std::vector<ModelDevice> model_devices)
      : devices(std::move(model_devices)), items_(items) {}

  std::vector<ModelDevice> devices;
  /// Each device's speed is scaled by up to this share, up or down, anew in each pass.
  double noise = 0;
  /// Items from here on cost twenty times the rest.
  std::uint64_t heavy_from = 1'000'000'000;

  Pass run(const std::string& job = "job") {
    CachedPassSpec cached_spec{job, {}, std::vector<std::uint32_t>(devices.size())};
    StageSpec spec{.items = items_, .devices = {}, .backups = false};
    std::vector<double> slowdown;
    for (const ModelDevice& device : devices) {
      cached_spec.takes_part.push_back(device.takes_part);
      spec.devices.push_back({device.takes_part ? 1U : 0U});
      slowdown.push_back(1 + noise * std::uniform_real_distribution(-1.0, 1.0)(random_));
    }
    CachedPass cached(record_, cached_spec);
    StageScheduler scheduler(spec, make_adaptive(), 0, &cached);

    Pass pass{.items = std::vector<std::uint64_t>(devices.size())};
    std::vector<double> free_at(devices.size());
    std::vector<std::uint64_t> seen(devices.size());
    std::multimap<double, Completion> events;
    while (!scheduler.complete()) {
      for (const Task& task : scheduler.take_decisions().tasks) {
        const std::size_t i = index_of(task.device);
        Completion done = execute(task, slowdown[i], seen[i]);
        pass.loaded_items += done.cache.loaded_items;
        pass.urgent_tasks += task.urgent ? 1 : 0;
        free_at[i] = std::max(free_at[i], pass.seconds) + done.seconds;
        events.emplace(free_at[i], std::move(done));
      }
      const auto event = events.extract(events.begin());
      pass.seconds = event.key();
      const DeviceId device = event.mapped().device;
      if (scheduler.totals(device).committed_items >= devices[index_of(device)].fails_after_items) {
        devices[index_of(device)].takes_part = false;
        scheduler.remove_device(device, pass.seconds);
      } else if (const auto segment = scheduler.on_completion(event.mapped(), pass.seconds)) {
        pass.items[index_of(device)] += segment->items;
      }
    }
    return pass;
  }

  Pass run_many(int passes) {
    for (; passes > 1; --passes) run();
    return run();
  }

 private:
  Completion execute(const Task& task, double slowdown, std::uint64_t& seen_items) {
    ModelDevice& device = devices[index_of(task.device)];
    Completion done{task.id, task.device, std::exchange(device.hiccup_seconds, 0)};
    done.cache.room_items = device.room_items;
    for (std::uint64_t begin = task.range.begin; begin < task.range.end;) {
      const auto next = device.held.lower_bound({begin, 0});
      const bool any = next != device.held.end() && next->second <= task.range.end;
      const bool hit = any && next->first == begin;
      const std::uint64_t end =
          hit ? next->second : std::min(begin + 500, any ? next->first : task.range.end);
      seen_items += end - begin;
      if (!hit || seen_items > device.room_items) done.cache.loaded_items += end - begin;
      device.held.emplace(begin, end);
      const std::uint64_t heavy = end - std::clamp(heavy_from, begin, end);
      done.seconds += slowdown * static_cast<double>(end - begin + 19 * heavy) / device.speed;
      done.blocks.push_back({begin, end});
      begin = end;
    }
    done.cache.loading_seconds = static_cast<double>(done.cache.loaded_items) * device.load_seconds;
    done.seconds += done.cache.loading_seconds;
    return done;
  }

  std::uint64_t items_;
  CacheRecord record_;
  std::mt19937_64 random_{7};
};

TEST(Cache, SteadyPassIsBalancedLoadsNothingAndNeedsNoRoundTrip) {
  Model model(40'000, {{500'000, 4e-6}, {250'000}, {50'000}});
  const Pass pass = model.run_many(6);
  EXPECT_NEAR(pass.seconds, 0.05, 0.0006);
  EXPECT_EQ(pass.loaded_items, 0U);
  EXPECT_EQ(pass.urgent_tasks, 0U);
}

TEST(Cache, DataLeavesADeviceThatSlowsDownAndReturnsWhenItRecovers) {
  Model model(40'000, {{600'000}, {200'000}});
  model.run_many(10);
  model.devices[0].speed = 200'000;
  // One pass shows the change, and the next moves the data.
  EXPECT_NEAR(model.run_many(3).seconds, 0.1, 0.001);
  model.run_many(5);
  model.devices[0].speed = 600'000;
  EXPECT_NEAR(model.run_many(4).seconds, 0.05, 0.001);
}

TEST(Cache, OneHiccupMovesNothing) {
  Model model(40'000, {{400'000}, {400'000}});
  model.run_many(10);
  model.devices[0].hiccup_seconds = 0.15;
  EXPECT_GT(model.run().seconds, 0.19);
  for (int pass = 0; pass < 5; ++pass) EXPECT_EQ(model.run().loaded_items, 0U);
}

TEST(Cache, CostlyMoveWaitsUntilItWouldHavePaidBack) {
  Model model(40'000, {{400'000, 1e-4}, {400'000, 1e-4}});
  model.run_many(10);
  // A pass now loses 0.1 - 0.067 s, and moving 6,667 items costs 0.67 s: twenty passes.
  model.devices[0].speed = 200'000;
  int passes = 1;
  while (passes < 100 && model.run().loaded_items == 0) ++passes;
  EXPECT_NEAR(passes, 22, 2);
}

TEST(Cache, NoiseDoesNotKeepDataMoving) {
  Model model(40'000, {{400'000}, {300'000}, {100'000}});
  model.noise = 0.08;
  model.run_many(20);
  std::uint64_t loaded = 0;
  for (int pass = 0; pass < 200; ++pass) loaded += model.run().loaded_items;
  EXPECT_LT(loaded, 40'000U / 4);
}

TEST(Cache, SettlesWhenTheItemsThatMoveAreCostly) {
  Model model(40'000, {{1'000'000}, {1'000'000}});
  model.heavy_from = 38'000;
  model.run_many(5);
  model.devices[0].speed = 500'000;
  // 38,000 + 20 * 2,000 units of work.
  const Pass pass = model.run_many(60);
  EXPECT_LT(pass.seconds, 1.1 * 78'000 / 1'500'000);
  EXPECT_EQ(pass.loaded_items, 0U);
}

TEST(Cache, DeviceGetsLessOfWhatItCannotKeep) {
  // Beyond its 10,000 items the first costs 10 microseconds an item, and the second always 2.5:
  // both end after 0.065 s, with 14,000 and 26,000.
  Model model(40'000, {{400'000, 7.5e-6, 10'000}, {400'000}});
  const Pass pass = model.run_many(30);
  EXPECT_NEAR(static_cast<double>(pass.items[0]), 14'000, 100);
  // The block that straddles the limit is loaded whole.
  EXPECT_LT(pass.seconds, 0.065 + 500 * 7.5e-6);
}

TEST(Cache, LongPassIsRebalancedWhileItRuns) {
  Model model(400'000, {{20'000}, {20'000}});
  model.run_many(3);
  model.devices[0].speed = 5'000;
  EXPECT_NEAR(model.run().seconds, 16, 0.5);
}

TEST(Cache, JobsThatSuitDifferentDevicesTakeTurnsWithoutLoading) {
  Model model(40'000, {{1}, {1}});
  Pass first;
  Pass second;
  for (int round = 0; round < 12; ++round) {
    model.devices[0].speed = 600'000;
    model.devices[1].speed = 200'000;
    first = model.run("first");
    std::swap(model.devices[0].speed, model.devices[1].speed);
    second = model.run("second");
  }
  EXPECT_EQ(first.loaded_items + second.loaded_items, 0U);
  EXPECT_NEAR(first.seconds, 0.05, 0.001);
  EXPECT_NEAR(second.seconds, 0.05, 0.001);
}

TEST(Cache, DeviceThatSatOutAtFirstGetsItsShare) {
  Model model(40'000, {{400'000}, {400'000}});
  model.devices[1].takes_part = false;
  model.run_many(3);
  model.devices[1].takes_part = true;
  EXPECT_NEAR(model.run_many(8).seconds, 0.05, 0.001);
}

TEST(Cache, DeviceThatRefusesTheJobDoesNotDisturbEveryPass) {
  Model model(40'000, {{400'000}, {400'000}});
  model.devices[1].fails_after_items = 0;
  int disturbed = 0;
  for (int pass = 0; pass < 32; ++pass) {
    model.devices[1].takes_part = true;
    model.run();
    disturbed += model.devices[1].takes_part ? 0 : 1;
  }
  EXPECT_EQ(disturbed, 2);
}

TEST(Cache, EveryItemCommitsOnceOnRandomClustersWithFaults) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    const std::uint64_t items = 1 + random() % (seed % 2 == 0 ? 20 : 50'000);
    Model model(items, std::vector<ModelDevice>(1 + random() % 6));
    for (int pass = 0; pass < 8; ++pass) {
      for (ModelDevice& device : model.devices) {
        device.speed = static_cast<double>(1000 << random() % 10);
        if (&device == &model.devices.front()) continue;
        device.takes_part = random() % 5 != 0;
        device.fails_after_items = random() % (3 * items);
      }
      const Pass done = model.run(random() % 2 == 0 ? "first" : "second");
      ASSERT_EQ(std::reduce(done.items.begin(), done.items.end()), items) << "seed " << seed;
    }
  }
}

/// The seconds of 12 passes, of 800,000 items a second, on two simulated devices, the first of
/// which meets `events`.
std::vector<double> pass_seconds_with(std::vector<EmulatedEvent> events,
                                      std::uint64_t items = 40'000) {
  Simulator simulator({test::device(4e5, std::move(events)), test::device(4e5)}, {});
  std::vector<double> seconds;
  while (seconds.size() < 12) {
    const SimulatedJob job{.items = items, .item_bytes = 1024, .cached = true};
    const test::Simulated pass = test::run_on(simulator, job, make_adaptive());
    EXPECT_TRUE(pass.commits_each_once(job.items));
    seconds.push_back(pass.seconds);
  }
  return seconds;
}

TEST(CachedPass, DoesNotWaitForADeviceThatHangsEarlyInALongPass) {
  // The other device needs 10 s alone, and the timeout is 600 s.
  const EmulatedEvent hang{.at_seconds = 16, .fault = EmulatedFault::hang};
  EXPECT_LT(std::ranges::max(pass_seconds_with({hang}, 4'000'000)), 15);
}

TEST(CachedPass, OthersHelpOutInThePassInWhichADeviceSlows) {
  // Alone, it would need 200 ms for its half. The two together need 80 ms.
  EXPECT_LT(std::ranges::max(pass_seconds_with({{.at_seconds = 0.31, .speed_factor = 0.25}})),
            0.11);
}

}  // namespace
}  // namespace yoke::detail
