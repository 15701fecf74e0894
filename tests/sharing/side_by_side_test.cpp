// Jobs of every form at the same time give what they give alone.

#include <atomic>
#include <mutex>
#include <ostream>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "faults/workflow.hpp"
#include "forms/checks.hpp"
#include "sharing/watched.hpp"
#include "support/local_cluster.hpp"
#include "support/outage.hpp"
#include "support/random_cluster.hpp"
#include "support/seeds.hpp"
#include "support/settings.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

struct SharedCluster {
  std::string name;
  ClusterSpec spec;
  JobOptions options{};

  friend std::ostream& operator<<(std::ostream& out, const SharedCluster& it) {
    return out << it.name;
  }
};

class SideBySide : public testing::TestWithParam<SharedCluster> {};

TEST_P(SideBySide, EveryFormEqualsTheSequentialReference) {
  const RunResult result = run_locally(GetParam().spec, [](Cluster& cluster) {
    const std::vector<FormCheck> checks = all_form_checks();
    std::atomic<std::size_t> next = 0;
    const auto take_checks = [&] {
      for (std::size_t i = next++; i < checks.size(); i = next++)
        EXPECT_NO_THROW(checks[i].run(cluster.with(GetParam().options))) << checks[i].name;
    };
    const std::jthread second(take_checks);
    const std::jthread third(take_checks);
    take_checks();
  });
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.notices, testing::IsEmpty());
}

constexpr const char* unequal = "emulate=[{rank=1, speed=5e6}, {rank=2, speed=1e6, link='1GB/s'}]";
constexpr std::uint64_t small_share = std::uint64_t{4} << 20;

INSTANTIATE_TEST_SUITE_P(
    On, SideBySide,
    testing::Values(
        SharedCluster{"Cpus", {2, {"devices.cpu_threads=2", "share.policy=fair"}}},
        SharedCluster{"Emulated", {3, {unequal}}, {.device_memory_bytes = small_share}},
        SharedCluster{"EmulatedFifo", {3, {unequal, "share.policy=fifo"}}, {.max_devices = 1}},
        SharedCluster{"OneGpuLazy", {1, {no_cpu}, 1}, {.device_memory_bytes = small_share}},
        SharedCluster{"GpusWithNccl", {2, {no_cpu, "nccl.min_bytes=1"}, 2, true}}),
    testing::PrintToStringParamName());

std::mutex streams_mutex;
std::array<std::set<cudaStream_t>, 2> streams_seen;

template <class Emit>
__global__ void emit_each(Span<std::uint64_t> items, Emit emit) {
  for (std::size_t i = threadIdx.x; i < items.size(); i += blockDim.x) emit(items[i]);
}

template <std::size_t Number>
struct NoteStreams {
  using Value = std::uint64_t;
  using Reduce = Sum;

  void map_batch(GpuBatch<std::uint64_t>& batch, auto& emit) const {
    const std::lock_guard lock(streams_mutex);
    streams_seen[Number].insert(batch.stream());
    auto out = emit.for_kernel();
    launch(emit_each<decltype(out)>, {1, 32, 0, batch.stream()}, batch.items(), out);
  }
};

/// Of two jobs that come together, on a GPU of 16 MiB that gives each job one stream.
std::size_t streams_of_two_jobs(std::uint64_t share_bytes) {
  streams_seen = {};
  const auto driver = [&](Cluster& cluster) {
    const auto blocker = cluster.with({.priority = 1}).submit(AddUp{}, range(endless));
    const Cluster small = cluster.with({.device_memory_bytes = share_bytes});
    const auto first = small.submit(NoteStreams<0>{}, range(3000));
    const auto second = small.submit(NoteStreams<1>{}, range(3000));
    blocker.cancel();
    EXPECT_EQ(first.wait() + second.wait(), 2 * sum_below(3000));
  };
  EXPECT_EQ(
      run_locally({1, {no_cpu, "devices.memory=16MiB", "devices.streams=1"}, 1}, driver).error, "");
  streams_seen[0].merge(streams_seen[1]);
  return streams_seen[0].size();
}

TEST(SmallJobs, HaveStreamsOfTheirOwnWhereTheirSharesFitTogether) {
  EXPECT_EQ(streams_of_two_jobs(small_share), 2U);
  EXPECT_EQ(streams_of_two_jobs(3 * small_share), 1U);
}

TEST(SmallJobs, StayWithinTheirShareOfMemory) {
  const auto peak_bytes = [](const JobOptions& options) {
    const auto driver = [&](Cluster& cluster) {
      EXPECT_TRUE(counts_residues(cluster.with(options), 50'000, 2));
    };
    return run_locally({1, {no_cpu}, 1}, driver).jobs.at(0).devices.at(0).peak_memory_bytes;
  };
  EXPECT_GT(peak_bytes({}), small_share / 2);
  EXPECT_LE(peak_bytes({.device_memory_bytes = small_share / 2}), small_share / 2);
}

/// Suspends, resumes and cancels jobs at random until `stop`, and checks those that it lets end.
void meddle(const Cluster& cluster, Dice dice, const std::stop_token& stop) {
  const auto cached = cluster.cache(range(20'000));
  do {
    const Cluster own =
        cluster.with({.priority = static_cast<int>(dice.below(3)) - 1,
                      .weight = dice.log_between(0.1, 10),
                      .max_devices = static_cast<std::uint32_t>(1 + dice.below(5))});
    const auto keyed = own.submit(CountResidues{1000}, range(20'000));
    const auto plain = own.with({.device_memory_bytes = small_share}).submit(AddUp{}, cached);
    const auto doomed = own.submit(AddUp{}, cached);
    const std::array<std::function<void()>, 6> actions{
        [&] { keyed.suspend(); }, [&] { keyed.resume(); },  [&] { plain.suspend(); },
        [&] { plain.resume(); },  [&] { doomed.cancel(); }, [&] { keyed.seconds_left(); }};
    for (int step = 0; step < 8; ++step) {
      std::this_thread::sleep_for(std::chrono::microseconds(dice.below(2000)));
      actions.at(dice.below(actions.size()))();
    }
    EXPECT_EQ(total_of(keyed.wait()), 20'000U);
    EXPECT_EQ(plain.wait(), sum_below(20'000));
  } while (!stop.stop_requested());
}

TEST(SideBySideWithFaults, AnyMixOfHandlesPoliciesAndLossesLeavesEveryFormRight) {
  for_seeds(20, [](std::uint64_t seed) {
    Dice dice(seed);
    const std::array<std::string, 3> policies{"shortest", "fair", "fifo"};
    ClusterSpec spec{static_cast<std::uint32_t>(1 + dice.below(3)),
                     {"share.policy=" + policies.at(dice.below(3)), "shuffle.memory=256KiB",
                      dice.one_in(3) ? "balance.policy=equal" : "balance.policy=adaptive",
                      "devices.cpu_threads=1", "nccl.min_bytes=1"},
                     dice.one_in(3) ? 2 : 0,
                     dice.one_in(2)};
    if (spec.ranks > 1 && dice.one_in(3)) {
      spec.settings.emplace_back(thinning > 1 ? "faults.rank_timeout_seconds=2"
                                              : "faults.rank_timeout_seconds=0.5");
      spec.outage = std::make_shared<Outage>();
      spec.outage->cut_after(1, 20 + dice.below(900));
    }
    const TempFolder folder;
    const auto driver = [&](Cluster& cluster) {
      const std::jthread meddler(
          [&](const std::stop_token& stop) { EXPECT_NO_THROW(meddle(cluster, dice, stop)); });
      check_workflow(cluster, folder.path());
    };
    EXPECT_EQ(run_locally(spec, driver).error, "");
  });
}

TEST(SideBySideWithFaults, ADeviceThatBreaksIsLeftByAllJobs) {
  for (const std::string fault : {"error", "hang"}) {
    const ClusterSpec spec{
        2,
        {"share.policy=fair",
         "emulate=[{speed=1e5}, {rank=1, speed=1e5, events=[{at=0.1, fault='" + fault + "'}]}]"}};
    const auto driver = [](Cluster& cluster) {
      const auto first = cluster.submit(AddUp{}, range(30'000));
      EXPECT_TRUE(counts_residues(cluster, 1000, 30));
      EXPECT_EQ(first.wait(), sum_below(30'000));
    };
    EXPECT_EQ(run_locally(spec, driver).error, "");
  }
}

}  // namespace
}  // namespace yoke::test
