// Jobs that share a cluster, in virtual time.

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <gtest/gtest.h>

#include <yoke/scheduler/simulator/shared_run.hpp>

#include "scheduler/simulation.hpp"
#include "support/seeds.hpp"

namespace yoke::test {
namespace {

using detail::ArrivingJob;
using detail::ModelId;
using detail::SharedRunSpec;
using detail::SharePolicy;
using detail::simulate_sharing;

constexpr double items_a_second = 1e6;

SharedRunSpec alike(std::size_t devices, SharePolicy policy) {
  return {std::vector<ModelId>(devices), policy};
}

/// It takes `device_seconds` on one device of the first model.
ArrivingJob arriving(double at, double device_seconds, detail::Claim claim = {}) {
  return {"job",
          at,
          static_cast<std::uint64_t>(device_seconds * items_a_second),
          claim,
          {items_a_second}};
}

std::vector<double> ends_of(const SharedRunSpec& spec, const std::vector<ArrivingJob>& jobs) {
  std::vector<double> ends;
  for (const auto& result : simulate_sharing(spec, jobs)) ends.push_back(result.end_seconds);
  return ends;
}

TEST(Shortest, LetsAShortJobPassALongOneWhichLosesNothingElse) {
  const auto ends = ends_of(alike(4, SharePolicy::shortest), {arriving(0, 40), arriving(2, 2)});
  EXPECT_LT(ends[1] - 2, 1.2 * 0.5 + 0.05);
  EXPECT_NEAR(ends[0], 10.5, 0.1);
}

TEST(Shortest, DoesNotStarveALargeJobUnderAnEndlessRowOfSmallOnes) {
  std::vector<ArrivingJob> jobs{arriving(0, 2)};
  for (int i = 0; i < 1000; ++i) jobs.push_back(arriving(0.2 * i, 0.21));
  EXPECT_LT(ends_of(alike(1, SharePolicy::shortest), jobs)[0], 60);
}

TEST(Fifo, KeepsWholeDevicesInArrivalOrder) {
  const auto ends =
      ends_of(alike(3, SharePolicy::fifo),
              {arriving(0, 8, {.most_devices = 2}), arriving(1, 5, {.most_devices = 1}),
               arriving(2, 2, {.most_devices = 2}), arriving(2.5, 0.1)});
  const std::vector<double> expected{4, 6, 5, 5.05};
  for (std::size_t job = 0; job < ends.size(); ++job) EXPECT_NEAR(ends[job], expected[job], 0.05);
}

TEST(Fair, DividesDeviceTimeByWeight) {
  for (const std::size_t devices : {1U, 3U, 8U}) {
    const double whole = 3 * static_cast<double>(devices);
    const auto ends = ends_of(alike(devices, SharePolicy::fair),
                              {arriving(0, whole, {.weight = 3}), arriving(0, 2 * whole)});
    EXPECT_NEAR(ends[0], 4, 0.1) << devices;
    EXPECT_NEAR(ends[1], 9, 0.15) << devices;
  }
}

TEST(Sharing, PutsAHigherPriorityFirst) {
  for (const SharePolicy policy : {SharePolicy::shortest, SharePolicy::fair, SharePolicy::fifo}) {
    const auto ends = ends_of(alike(2, policy), {arriving(0, 0.2), arriving(0.01, 2),
                                                 arriving(0.02, 6, {.priority = 1})});
    EXPECT_LT(ends[2], 3.2);
    EXPECT_GT(ends[1], 4.05);
  }
}

TEST(Sharing, GivesEachJobTheDevicesOnWhichItIsRelativelyBest) {
  for (const SharePolicy policy : {SharePolicy::shortest, SharePolicy::fair}) {
    // Both are faster on the second model, but one gains far more.
    const ArrivingJob flat{"flat", 0, 20'000'000, {.most_devices = 2}, {1e6, 1.2e6}};
    const ArrivingJob steep{"steep", 0, 240'000'000, {.most_devices = 2}, {1e6, 10e6}};
    const auto results =
        simulate_sharing({{ModelId{1}, ModelId{0}, ModelId{1}, ModelId{0}}, policy}, {flat, steep});
    EXPECT_LT(results[0].end_seconds, 10.5);
    EXPECT_LT(results[1].end_seconds, 12.6);
  }
}

std::vector<ArrivingJob> random_arrivals(Dice& dice, std::size_t models) {
  std::vector<ArrivingJob> jobs;
  double at = 0;
  for (std::uint64_t count = 1 + dice.below(10); count > 0; --count) {
    ArrivingJob& job = jobs.emplace_back(ArrivingJob{
        std::to_string(dice.below(4)), at += dice.one_in(3) ? 0 : dice.log_between(1e-4, 0.5),
        dice.one_in(10) ? dice.below(3) : static_cast<std::uint64_t>(dice.log_between(10, 1e6))});
    job.claim.priority = dice.one_in(4) ? 1 : 0;
    job.claim.weight = dice.log_between(0.1, 10);
    if (dice.one_in(2)) job.claim.most_devices = static_cast<std::uint32_t>(1 + dice.below(3));
    if (dice.one_in(3)) job.seal_seconds = dice.log_between(1e-5, 1e-2);
    for (std::size_t model = 0; model < models; ++model)
      job.speeds.push_back(model > 0 && dice.one_in(5) ? 0 : dice.log_between(1e5, 1e7));
  }
  return jobs;
}

TEST(Sharing, CommitsEachItemOnceAndKeepsToTheMostDevicesOnAnyTrace) {
  for_seeds(400, [](std::uint64_t seed) {
    Dice dice(seed);
    SharedRunSpec spec{{ModelId{0}}, static_cast<SharePolicy>(dice.below(3))};
    for (std::uint64_t more = dice.below(8); more > 0; --more)
      spec.models.push_back(static_cast<ModelId>(dice.below(3)));
    const std::vector<ArrivingJob> jobs = random_arrivals(dice, 3);

    std::vector<Simulated> runs(jobs.size());
    std::vector<std::set<detail::DeviceId>> granted(jobs.size());
    spec.on_commit = [&](std::size_t job, const detail::Ledger::Segment& segment, double) {
      runs[job].committed.push_back(segment);
    };
    spec.on_hand_over = [&](std::size_t job, const detail::HandOver& change, double) {
      for (const detail::DeviceId device : change.revoked) granted[job].erase(device);
      granted[job].insert(change.granted.begin(), change.granted.end());
      EXPECT_LE(granted[job].size(), jobs[job].claim.most_devices);
    };
    const auto results = simulate_sharing(spec, jobs);

    for (std::size_t job = 0; job < jobs.size(); ++job) {
      EXPECT_TRUE(runs[job].commits_each_once(jobs[job].items));
      EXPECT_GE(results[job].end_seconds, jobs[job].arrival_seconds);
      for (std::size_t device = 0; device < spec.models.size(); ++device) {
        if (jobs[job].speeds[index_of(spec.models[device])] > 0) continue;
        EXPECT_EQ(results[job].items[device], 0U);
      }
    }
  });
}

}  // namespace
}  // namespace yoke::test
