// CPUs whose threads each take long, uneven items.

#include <cmath>
#include <functional>
#include <numeric>
#include <queue>
#include <random>

#include <gtest/gtest.h>

#include "scheduler/simulation.hpp"

namespace yoke::detail {
namespace {

using Costs = std::vector<double>;

/// From 0.05 to 2 s.
Costs uneven_costs(std::uint64_t seed, std::size_t items = 200) {
  std::mt19937_64 random(seed);
  Costs costs(items);
  for (double& cost : costs)
    cost = 0.05 * std::pow(40, std::generate_canonical<double, 53>(random));
  return costs;
}

double queue_seconds(const Costs& costs, std::size_t threads) {
  std::priority_queue<double, Costs, std::greater<>> free_at({}, Costs(threads));
  double end = 0;
  for (const double cost : costs) {
    end = std::max(end, free_at.top() + cost);
    free_at.push(free_at.top() + cost);
    free_at.pop();
  }
  return end;
}

struct Sweep {
  Sweep(const Costs& costs, std::size_t ranks, std::uint64_t threads)
      : mean_seconds(std::reduce(costs.begin(), costs.end()) / static_cast<double>(costs.size())),
        job{.items = costs.size(),
            .ordered = true,
            .costs = std::make_shared<CostHints>(costs.size(), [&](auto i) { return costs[i]; })} {
    while (devices.size() < ranks) add_cpu(threads, 1);
  }

  void add_cpu(std::uint64_t threads, double speed) {
    devices.push_back({static_cast<SiteId>(devices.size()),
                       {.work_per_second = speed * static_cast<double>(threads) / mean_seconds,
                        .threads = threads}});
  }

  test::Simulated run() const {
    test::Simulated result = test::simulate(devices, job);
    EXPECT_TRUE(result.commits_each_once(job.items));
    return result;
  }

  double mean_seconds;
  SimulatedJob job;
  std::vector<SimulatedDevice> devices;
};

constexpr std::pair<std::size_t, std::uint64_t> sweep_clusters[]{{1, 8},  {3, 4},  {4, 1},
                                                                 {1, 64}, {4, 16}, {4, 64}};

/// The most, over the clusters, of the mean of `ratio(seed, ranks, threads)`.
double worst_mean(const std::function<double(std::uint64_t, std::size_t, std::uint64_t)>& ratio) {
  constexpr std::uint64_t seeds = 20;
  double worst = 0;
  for (const auto& [ranks, threads] : sweep_clusters) {
    double sum = 0;
    for (std::uint64_t seed = 0; seed < seeds; ++seed) sum += ratio(seed, ranks, threads);

    worst = std::max(worst, sum / seeds);
  }
  return worst;
}

double over_a_queue(const Costs& costs, std::size_t ranks, std::uint64_t threads) {
  return Sweep(costs, ranks, threads).run().seconds / queue_seconds(costs, ranks * threads);
}

TEST(Threads, KeepUpWithAFirstComeQueueInAnyOrder) {
  for (const int order : {0, 1, -1}) {
    EXPECT_LE(worst_mean([&](auto seed, auto ranks, auto threads) {
                Costs costs = uneven_costs(seed);
                std::ranges::stable_sort(costs, {}, [&](double cost) { return order * cost; });
                return over_a_queue(costs, ranks, threads);
              }),
              1.02)
        << order;
  }
}

TEST(Threads, AreNotHeldUpByADearItemAmongCheapOnes) {
  EXPECT_LE(worst_mean([](auto seed, auto ranks, auto threads) {
              std::mt19937_64 random(seed);
              Costs costs(20'000);
              for (double& cost : costs)
                cost = 0.005 * std::lognormal_distribution(0.0, 1.5)(random);
              return over_a_queue(costs, ranks, threads);
            }),
            1.02);
}

TEST(Threads, TakeTheDearestItemsFirstWithAHint) {
  EXPECT_LE(worst_mean([](auto seed, auto ranks, auto threads) {
              Costs costs = uneven_costs(seed);
              Sweep sweep(costs, ranks, threads);
              sweep.job.hints = sweep.job.costs;
              std::ranges::sort(costs, std::greater{});
              return sweep.run().seconds / queue_seconds(costs, ranks * threads);
            }),
            1.02);
}

TEST(Threads, OfASlowCpuStayOutOfTheTail) {
  for (const bool is_even : {true, false}) {
    double ratios = 0;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      Sweep sweep(is_even ? Costs(1000 + 7 * seed, 0.5) : uneven_costs(seed, 1000), 1, 16);
      const double alone = sweep.run().seconds;
      sweep.add_cpu(16, 0.1);
      ratios += sweep.run().seconds / alone;
    }
    EXPECT_LE(ratios / 10, 1) << is_even;
  }
}

TEST(Threads, RepeatNoItemForBeingDear) {
  std::uint64_t backed_up = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    for (const SimulatedWork& work : Sweep(uneven_costs(seed), 4, 16).run().devices)
      backed_up += work.totals.backed_up_items;
  }
  EXPECT_EQ(backed_up, 0U);
}

TEST(Threads, CommitEachItemOfAKeyedJob) {
  Sweep sweep(uneven_costs(1), 3, 64);
  sweep.job.ordered = false;
  sweep.job.seal_seconds = 1e-3;
  EXPECT_EQ(sweep.run().committed.size(), 200U);
}

TEST(Threads, OfACpuThatStopsAreBackedUp) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Sweep sweep(uneven_costs(seed), 3, 4);
    sweep.devices[1].events = {{.at_seconds = 3, .speed_factor = 1e-4}};
    // The stopped items start last, and may take 2 s.
    EXPECT_LE(sweep.run().seconds, queue_seconds(uneven_costs(seed), 8) + 2) << seed;
  }
}

TEST(Threads, CommitShortItemsWhileALongOneRuns) {
  Costs costs(40, 1);
  costs[10] = 1000;
  const test::Simulated run = Sweep(costs, 1, 8).run();
  EXPECT_EQ(run.committed.back().ranges, (std::vector<ItemRange>{{10, 11}}));
}

}  // namespace
}  // namespace yoke::detail
