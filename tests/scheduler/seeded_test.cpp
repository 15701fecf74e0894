// Thousands of random runs. YOKE_SEED=N replays the one that a failure names, and YOKE_SEED=N-M
// runs the seeds from N up to M.

#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>

#include <gtest/gtest.h>

#include "scheduler/simulation.hpp"

namespace yoke::detail {
namespace {

using test::Dice;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::uint64_t thinning = 20;
#else
constexpr std::uint64_t thinning = 1;
#endif

void for_seeds(std::uint64_t count, const std::function<void(std::uint64_t)>& check) {
  std::uint64_t seed = 0;
  std::uint64_t end = count / thinning;
  if (const char* chosen = std::getenv("YOKE_SEED")) {
    char* rest = nullptr;
    seed = std::strtoull(chosen, &rest, 10);
    end = *rest == '-' ? std::strtoull(rest + 1, nullptr, 10) : seed + 1;
  }
  for (; seed < end && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("replay with YOKE_SEED=" + std::to_string(seed));
    EXPECT_NO_THROW(check(seed));
  }
}

std::unique_ptr<Policy> any_policy(Dice& dice, std::size_t devices, std::uint64_t items) {
  std::vector<double> weights(devices);
  for (double& weight : weights) weight = static_cast<double>(dice.below(4));
  switch (dice.below(10)) {
    case 0:
      return make_equal();
    case 1:
      return make_weighted(weights);
    case 2:
      return make_proportional(dice.between(0.001, 1));
    case 3:
      return make_queue(1 + items / (1 + dice.below(200)));
    case 4:
      return make_factoring(dice.log_between(1.05, 16));
    case 5:
      return make_adaptive({.task_scale = dice.log_between(0.05, 20)});
    default:
      return make_adaptive();
  }
}

/// The first never fails. Any may be thousands of times slower than another, for a while or for
/// good.
std::vector<SimulatedDevice> unruly_devices(Dice& dice, double speed, double seconds) {
  std::vector<SimulatedDevice> devices(1 + dice.below(dice.one_in(10) ? 40 : 6));
  const bool all_wide = dice.one_in(4);
  for (SimulatedDevice& device : devices) {
    if (all_wide || dice.one_in(5)) device.least_items = std::uint64_t{2} << dice.below(12);
    const bool is_first = &device == &devices.front();
    device.rank = static_cast<SiteId>(dice.below(4));
    device.speeds = {is_first ? speed : speed * dice.log_between(1e-4, 10),
                     dice.log_between(1e-6, 1e-2)};
    if (dice.one_in(3)) device.streams = 1 + dice.below(4);
    for (std::uint64_t events = dice.below(4); events > 0; --events) {
      const bool fails = !is_first && dice.one_in(3);
      const EmulatedFault fault = dice.one_in(2) ? EmulatedFault::hang : EmulatedFault::error;
      device.events.push_back({dice.between(0, seconds),
                               dice.log_between(is_first ? 0.1 : 1e-3, 10),
                               fails ? fault : EmulatedFault::none});
    }
  }
  return devices;
}

SimulatedJob unruly_job(Dice& dice, std::uint64_t items, std::size_t devices, double seconds) {
  SimulatedJob job{.items = items,
                   .shape = static_cast<WorkShape>(dice.below(3)),
                   .cached = dice.one_in(4),
                   .later_passes = static_cast<LaterPasses>(dice.below(5) % 3),
                   .timeout_seconds = seconds * dice.log_between(0.1, 100),
                   .seal_seconds = dice.one_in(3) ? dice.log_between(1e-5, 1) : 0,
                   .ordered = dice.one_in(4),
                   .backups = !dice.one_in(4)};
  for (std::uint64_t end = 0; items > 0 && end < items && (end > 0 || dice.one_in(3));) {
    end += dice.one_in(6) ? items - end : 1 + dice.below(items - end);
    job.holdings.push_back({end, static_cast<SiteId>(dice.below(5))});
  }
  if (dice.one_in(8)) {
    job.hints = std::make_shared<CostHints>(
        items, [period = 1 + dice.below(items + 1)](std::uint64_t item) {
          return static_cast<double>(period % 2 == 0 ? item : item / period % 3 * 50);
        });
  }
  for (std::size_t i = 0; i < devices && (i > 0 || dice.one_in(4)); ++i) {
    job.profiles.push_back({dice.log_between(1e-6, 1e15), dice.log_between(1e-9, 100)});
  }
  return job;
}

TEST(Seeded, EveryRunEndsAndCommitsEachItemOnce) {
  for_seeds(4000, [](std::uint64_t seed) {
    Dice dice(seed);
    const auto items =
        static_cast<std::uint64_t>(dice.log_between(1, dice.one_in(8) ? 1e12 : 1e6)) -
        dice.below(2);
    const double seconds = dice.log_between(1e-3, 3);
    const auto devices = unruly_devices(dice, (static_cast<double>(items) + 1) / seconds, seconds);
    // Delays of up to several tasks put the events of different ranks in any order.
    Simulator simulator(devices, {.seed = seed,
                                  .noise = dice.one_in(2) ? 0 : dice.log_between(0.01, 3),
                                  .message_seconds = dice.log_between(1e-6, 1e-2),
                                  .message_jitter_seconds = dice.log_between(1e-6, 0.1)});
    const SimulatedJob job = unruly_job(dice, items, devices.size(), seconds);
    for (std::uint64_t passes = 1 + dice.below(job.cached ? 6 : 2); passes > 0; --passes) {
      const auto run = test::run_on(simulator, job, any_policy(dice, devices.size(), items));
      ASSERT_TRUE(run.complete);
      ASSERT_TRUE(run.commits_each_once(items));
      for (const auto& segment : run.committed)
        ASSERT_TRUE(!job.ordered || segment.ranges.size() <= 1);
    }
  });
}

TEST(Seeded, RandomClustersComeCloseToIdeal) {
  std::vector<double> efficiencies;
  for_seeds(1500, [&](std::uint64_t seed) {
    const test::RandomCluster cluster = test::random_cluster(seed);
    const auto run = test::simulate(cluster.devices, cluster.job);
    ASSERT_TRUE(run.commits_each_once(cluster.job.items));
    EXPECT_GE(efficiencies.emplace_back(cluster.ideal_seconds() / run.seconds), 0.96);
  });
  ASSERT_FALSE(efficiencies.empty());
  std::ranges::sort(efficiencies);
  const double median = efficiencies[efficiencies.size() / 2];
  std::cout << efficiencies.size() << " clusters: median " << median << ", worst "
            << efficiencies.front() << '\n';
  if (efficiencies.size() > 1) {
    EXPECT_GE(median, 0.99);
  }
}

TEST(Seeded, AddingADeviceCostsAtMostTwoPercent) {
  double worst = 0;
  for_seeds(1000, [&](std::uint64_t seed) {
    test::RandomCluster cluster = test::random_cluster(~seed);
    const double with = test::simulate(cluster.devices, cluster.job).seconds;
    // The slowest has the least to give.
    cluster.devices.erase(std::ranges::min_element(
        cluster.devices, {}, [](const SimulatedDevice& it) { return it.speeds.work_per_second; }));
    const double ratio = with / test::simulate(cluster.devices, cluster.job).seconds;
    worst = std::max(worst, ratio);
    EXPECT_LE(ratio, 1.02);
  });
  std::cout << "worst ratio " << worst << '\n';
}

TEST(Seeded, SameSeedGivesTheSameRunAndAnotherDoesNot) {
  const test::RandomCluster cluster = test::random_cluster(1);
  const auto seconds = [&](std::uint64_t seed) {
    return test::simulate(cluster.devices, cluster.job, make_adaptive(), {seed, 0.1}).seconds;
  };
  EXPECT_EQ(seconds(1), seconds(1));
  EXPECT_NE(seconds(1), seconds(2));
}

}  // namespace
}  // namespace yoke::detail
