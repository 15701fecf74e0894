// Whole runs, steered by config, users' policies, cost hints and saved profiles.

#include <cmath>
#include <limits>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "master/balance/profile_file.hpp"
#include "runtime/jobs.hpp"
#include "support/local_cluster.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

const std::string two_devices =
    "emulate=[{name='fast', speed=3e6}, {name='slow', rank=1, speed=1e6}]";

void add_up(const Cluster& cluster, const std::string& name = "", std::uint64_t items = 1000) {
  EXPECT_EQ(cluster.with({.name = name}).run(AddUp{}, range(items)), sum_below(items));
}

std::vector<std::uint64_t> items_by_device(const ReportedJob& job) {
  std::vector<std::uint64_t> items(job.devices.size());
  std::ranges::transform(job.devices, items.begin(), &ReportedDevice::items);
  return items;
}

/// Registers `policy` under a new name, since a name is taken for as long as the process lives.
std::string registered(BalancePolicy policy) {
  static int count = 0;
  std::string name = "mine" + std::to_string(++count);
  register_policy(name, std::move(policy));
  return name;
}

TEST(JobTables, ChooseThePolicyOfEachJobAndAreMissedAloud) {
  const RunResult result =
      run_locally({2,
                   {two_devices, "balance.policy=equal",
                    "job.A.balance={policy='weighted', weights={slow=4, nil=1}}",
                    "job.Typo.balance.policy=queue"}},
                  [](Cluster& cluster) {
                    add_up(cluster, "A");
                    add_up(cluster);
                  });
  EXPECT_THAT(items_by_device(result.jobs.at(0)), ElementsAre(200, 800));
  EXPECT_THAT(items_by_device(result.jobs.at(1)), ElementsAre(500, 500));
  EXPECT_THAT(result.notices,
              ElementsAre(HasSubstr("'nil' in balance.weights matches no device"),
                          R"([job."Typo"] matched no job; those that ran are 'A', 'AddUp')"));
}

TEST(JobTables, SetTheTimeoutOfTheirJobOnEveryRank) {
  const RunResult result =
      run_locally({2,
                   {"emulate=[{speed=1e6}, {rank=1, speed=1e6, events=[{at=0, fault='hang'}]}]",
                    "balance.policy=equal", "job.AddUp.faults.task_timeout_seconds=1.5"}},
                  [](Cluster& cluster) { add_up(cluster); });
  EXPECT_THAT(result.notices,
              ElementsAre(HasSubstr("no batch in 1.5 s (faults.task_timeout_seconds)")));
}

TEST(Weights, ThatAreAllZeroAreRefusedBeforeTheDriverRuns) {
  const RunResult result =
      run_to_failure({2, {two_devices, "balance.policy=weighted", "balance.weights.*=0"}},
                     [](Cluster&) { ADD_FAILURE(); });
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.error, HasSubstr("every device a weight of 0"));
}

TEST(UserPolicy, SizesEveryTaskAndStartsAfreshInEachStage) {
  const std::string name =
      registered([next = std::uint64_t{50}](auto&, const DeviceStatus& device) mutable {
        return device.name == "slow" ? next *= 2 : 0;
      });
  const RunResult result =
      run_locally({2, {two_devices, "balance.policy=" + name}}, [](Cluster& cluster) {
        add_up(cluster);
        add_up(cluster);
      });
  ASSERT_EQ(result.jobs.size(), 2U);
  for (const ReportedJob& job : result.jobs) {
    EXPECT_THAT(items_by_device(job), ElementsAre(0, 1000));
    EXPECT_EQ(job.devices[1].tasks, 4U) << "100, 200, 400 and the last 300";
  }
}

TEST(UserPolicy, SeesWhatItHasHandedOut) {
  std::uint64_t measured_calls = 0;
  const std::string name =
      registered([&, given = std::vector<std::uint64_t>(2)](const StageStatus& stage,
                                                            const DeviceStatus& device) mutable {
        EXPECT_EQ(stage.total_items(), 1000U);
        EXPECT_EQ(stage.pending_items(), 1000 - given[0] - given[1]);
        EXPECT_GE(stage.seconds(), 0);
        EXPECT_EQ(stage.device_count(), 2U);
        EXPECT_EQ(stage.device(1).model, "slow");
        EXPECT_THROW(stage.device(2), Error);
        EXPECT_TRUE(device.usable);
        EXPECT_EQ(device.assigned_items, given.at(device.index));
        EXPECT_EQ(device.queued_items, 50 * device.queued_tasks);
        EXPECT_EQ(device.items_per_second > 0, device.assigned_items > device.queued_items);
        measured_calls += device.items_per_second > 0 ? 1 : 0;
        given[device.index] += 50;
        return std::uint64_t{50};
      });
  run_locally({2, {two_devices, "balance.policy=" + name}}, [](Cluster& cluster) {
    add_up(cluster);
    add_up(cluster);
  });
  EXPECT_GT(measured_calls, 0U);
}

TEST(UserPolicy, MayAskForMoreThanThereIs) {
  const std::string name = registered([](auto&, auto&) { return ~std::uint64_t{0}; });
  run_locally({2, {two_devices, "balance.policy=" + name}},
              [](Cluster& cluster) { EXPECT_TRUE(counts_residues(cluster, 100, 7)); });
}

TEST(UserPolicy, ThatThrowsOrStallsFailsOnlyItsJob) {
  for (const int good_calls : {0, 6}) {
    for (const bool throws : {true, false}) {
      const std::string name = registered([=, calls = 0](auto&, auto&) mutable -> std::uint64_t {
        if (calls++ < good_calls) return 10;
        return throws ? throw std::logic_error("oops") : 0;
      });
      const std::string message = "job Bad failed: policy '" + name +
                                  "': " + (throws ? "oops" : "it gave no device a task");
      const RunResult result =
          run_locally({2, {two_devices, "job.Bad.balance.policy=" + name}}, [&](Cluster& cluster) {
            EXPECT_THAT([&] { add_up(cluster, "Bad"); }, ThrowsMessage<Error>(HasSubstr(message)));
            add_up(cluster);
          });
      EXPECT_EQ(result.exit_code, 0);
    }
  }
}

TEST(UserPolicy, NeedsAFunctionAndANameOfItsOwn) {
  const BalancePolicy one = [](auto&, auto&) { return std::uint64_t{1}; };
  const std::string taken = registered(one);
  EXPECT_THAT([&] { register_policy(taken, one); },
              ThrowsMessage<Error>(HasSubstr("'" + taken + "': that name is already registered")));
  EXPECT_THAT([&] { register_policy("queue", one); },
              ThrowsMessage<Error>(HasSubstr("'queue': that name is built in")));
  EXPECT_THROW(register_policy("", one), Error);
  EXPECT_THROW(register_policy("empty", nullptr), Error);
}

TEST(CostHint, IsAskedOnTheDriversThreadAndOutlastsLaterOptions) {
  run_locally({2, {two_devices}}, [](Cluster& cluster) {
    std::vector<int> asked(1000);
    const auto cost = [&, driver = std::this_thread::get_id()](std::uint64_t position) {
      EXPECT_EQ(std::this_thread::get_id(), driver);
      return ++asked.at(position);
    };
    add_up(cluster.with({.item_cost = cost}), "Named");
    EXPECT_THAT(asked, testing::Each(1));
  });
}

TEST(CostHint, ReachesTheScheduler) {
  // The first task holds 100 items that are hinted to be nearly free, so its device is taken to be
  // far slower at average items than the 1,000 a second that it really does.
  double first_speed = 0;
  const std::string name = registered([&](auto&, const DeviceStatus& device) -> std::uint64_t {
    if (first_speed == 0) first_speed = device.items_per_second;
    return device.queued_tasks == 0 ? 100 : 0;
  });
  run_locally({1, {"emulate=[{speed=1000}]", "balance.policy=" + name}}, [](Cluster& cluster) {
    add_up(cluster.with({.item_cost = [](std::uint64_t item) { return item < 100 ? 1 : 999; }}), "",
           200);
  });
  EXPECT_GT(first_speed, 0);
  EXPECT_LT(first_speed, 100);
}

TEST(CostHint, MayBeOnAnyScale) {
  using Limits = std::numeric_limits<double>;
  run_locally({2, {two_devices}}, [](Cluster& cluster) {
    for (const double cost : {0.0, Limits::denorm_min(), Limits::max()}) {
      add_up(cluster.with({.item_cost = [=](std::uint64_t) { return cost; }}), "", 150'001);
      add_up(cluster.with({.item_cost = [=](std::uint64_t item) { return item == 7 ? cost : 0; }}));
    }
  });
}

TEST(CostHint, ThatIsNoCostNamesTheJobAndTheItem) {
  run_locally({1, {two_devices}}, [](Cluster& cluster) {
    for (const double bad : {-1.0, std::nan(""), HUGE_VAL}) {
      const Cluster hinted =
          cluster.with({.item_cost = [=](std::uint64_t item) { return item == 42 ? bad : 1; }});
      EXPECT_THAT([&] { add_up(hinted); },
                  ThrowsMessage<Error>(testing::ContainsRegex("job AddUp: item_cost .* item 42;")));
    }
    add_up(cluster);
  });
}

TEST(Profile, IsSavedByARunThatSucceeds) {
  const TempFolder folder;
  const ClusterSpec spec{2, {two_devices, "balance.policy=equal", "profiles.dir=" + folder.path()}};
  const RunResult failed = run_to_failure(spec, [](Cluster& cluster) {
    add_up(cluster);
    throw Error("no");
  });
  EXPECT_EQ(failed.error, "no");
  EXPECT_THAT(detail::read_profiles(folder.path(), "AddUp").models, IsEmpty());
  run_locally(spec, [](Cluster& cluster) { add_up(cluster); });
  EXPECT_EQ(detail::read_profiles(folder.path(), "AddUp").models.size(), 2U);
}

TEST(Profile, ThatIsWrongByAnyBelievableFactorStillLetsTheJobEnd) {
  for (const detail::SpeedProfile wrong :
       {detail::SpeedProfile{1e-6, 3600}, {1e15, 0}, {1e15, 3600}}) {
    for (const std::string policy : {"adaptive", "proportional", "factoring"}) {
      const TempFolder folder;
      detail::write_profiles(folder.path(), "AddUp", {{{{"emulated", "slow", 1}, wrong}}});
      const RunResult result = run_locally(
          {2, {two_devices, "balance.policy=" + policy, "profiles.dir=" + folder.path()}},
          [](Cluster& cluster) { add_up(cluster, "", 100'000); });
      EXPECT_EQ(result.exit_code, 0) << policy;
      EXPECT_THAT(result.notices, IsEmpty());
    }
  }
}

}  // namespace
}  // namespace yoke::test
