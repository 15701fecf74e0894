#include <atomic>
#include <chrono>
#include <ostream>
#include <set>
#include <thread>

#include <cuda_on_host/control.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <yoke/comm/route.hpp>

#include "backends/cuda/peer_link.hpp"
#include "forms/checks.hpp"
#include "runtime/jobs.hpp"
#include "support/local_cluster.hpp"
#include "support/settings.hpp"

namespace yoke::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint64_t side_bytes = 80'000;

ClusterSpec gpus_only(std::uint32_t ranks, int gpus, bool eager,
                      std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"devices.cpu_threads=0", "nccl.min_bytes=1", "balance.policy=equal",
                             "devices.memory=16MiB", always_on_gpus});
  return {ranks, std::move(more), gpus, eager};
}

/// A broadcast, and then three reductions. Each is compared with a sequential reference.
void broadcast_and_reduce(Cluster& cluster) {
  for (const FormCheck& check : peer_checks()) check.run(cluster);
}

constexpr std::uint64_t residues = 1000;
/// In a run, each has its bucket, its size, itself and its count.
constexpr std::uint64_t residue_bytes = residues * (2 + 4 + 8 + 8);
constexpr std::uint64_t result_bytes = residues * (8 + 8);

/// Under `equal`, each of up to four GPUs sees every key.
void count_residues(Cluster& cluster) { EXPECT_TRUE(counts_residues(cluster, residues, 4)); }

/// The first job's traffic includes NCCL's start-up check.
void count_residues_twice(Cluster& cluster) {
  count_residues(cluster);
  count_residues(cluster);
}

std::uint64_t nccl_bytes(const RunResult& result) {
  std::uint64_t bytes = 0;
  for (const ReportedJob& job : result.jobs) bytes += job.bytes_moved.at("nccl");
  return bytes;
}

struct Layout {
  std::uint32_t ranks;
  int gpus;
  bool eager;

  friend std::ostream& operator<<(std::ostream& out, const Layout& it) {
    return out << it.gpus << "GpusIn" << it.ranks << (it.eager ? "Eager" : "Lazy");
  }
};

class Nccl : public testing::TestWithParam<Layout> {
 protected:
  static RunResult run(const std::function<void(Cluster&)>& driver,
                       std::vector<std::string> settings = {},
                       const std::function<void()>& prepare = {}) {
    const auto [ranks, gpus, eager] = GetParam();
    return run_locally(gpus_only(ranks, gpus, eager, std::move(settings)), driver, prepare);
  }
};

TEST_P(Nccl, CarriesSideDataAndDenseResultsInPlaceOfTheHost) {
  const RunResult result = run(broadcast_and_reduce);
  ASSERT_EQ(result.error, "");
  EXPECT_THAT(result.notices, IsEmpty());
  const auto others = static_cast<std::uint64_t>(GetParam().gpus - 1);
  const auto& broadcast = result.jobs.at(0).bytes_moved;
  EXPECT_GE(broadcast.at("nccl"), others * side_bytes);
  EXPECT_LT(broadcast.at("mpi_in_node"), side_bytes);
  const auto& reduction = result.jobs.at(1).bytes_moved;
  EXPECT_EQ(reduction.at("nccl"), others * 5000 * sizeof(double));
  EXPECT_EQ(reduction.at("download"), 5000 * sizeof(double));
  EXPECT_EQ(cuda_on_host::counters().live_device_bytes, 0U);
}

TEST_P(Nccl, MergesKeysSoThatEachLeavesTheGpusOnce) {
  const RunResult result = run(count_residues_twice);
  ASSERT_EQ(result.error, "");
  const ReportedJob& job = result.jobs.at(1);
  EXPECT_THAT(job.nccl_fallbacks, IsEmpty());
  const auto gpus = static_cast<std::uint64_t>(GetParam().gpus);
  // Each column of a block is padded to 256 bytes, and the host gets an index of each run.
  EXPECT_GE(job.bytes_moved.at("nccl"), (gpus - 1) * residue_bytes);
  EXPECT_LE(job.bytes_moved.at("nccl"), (gpus - 1) * (residue_bytes + gpus * 2 * 256));
  EXPECT_GE(job.bytes_moved.at("download"), result_bytes);
  // A GPU may take a few partitions beside those whose keys it was sent. Through the host alone,
  // each GPU would download all of `residue_bytes`.
  EXPECT_LT(job.bytes_moved.at("download"), result_bytes + gpus * 1000 + residue_bytes / 2);
  EXPECT_LT(job.bytes_moved.at("upload"), residue_bytes / 2);
  EXPECT_EQ(cuda_on_host::counters().live_device_bytes, 0U);
}

TEST_P(Nccl, MovesCachedBlocksOffAGpuThatSlowsDown) {
  // Whether a move pays back depends on timing, so this tries until one does.
  const auto until_moved = [](Cluster& cluster) {
    const auto groups_in_the_check = 3 * static_cast<std::uint64_t>(GetParam().gpus);
    do {
      check_moving_blocks(cluster);
    } while (cuda_on_host::counters().nccl_groups <= groups_in_the_check);
  };
  const RunResult result = run(until_moved, {"balance.policy=adaptive"});
  ASSERT_EQ(result.error, "");
  EXPECT_THAT(result.notices, IsEmpty());
  EXPECT_GT(nccl_bytes(result), 0U);
}

TEST_P(Nccl, CollectiveThatNeverCompletesFallsBackToTheHost) {
  // The start-up check takes three groups. Then come the broadcast and the first reduction.
  for (const std::uint64_t nth : {2, 4, 5}) {
    const RunResult result = run(broadcast_and_reduce, {"nccl.timeout_seconds=0.3"},
                                 [&] { cuda_on_host::hang_collective(nth, 1); });
    ASSERT_EQ(result.error, "") << nth;
    EXPECT_THAT(result.notices, ElementsAre(HasSubstr("did not end in 0.3 s"))) << nth;
    EXPECT_THAT(result.jobs.back().nccl_fallbacks, ElementsAre(result.notices.at(0)));
    EXPECT_EQ(result.jobs.back().bytes_moved.at("nccl"), 0U);
  }
}

TEST_P(Nccl, AnyOneFailedAllocationLeavesTheAnswerRight) {
  for (std::uint64_t nth = 1; nth <= 5; ++nth) {
    const int device = static_cast<int>(nth + GetParam().ranks) % GetParam().gpus;
    const RunResult result = run(broadcast_and_reduce, {}, [&] {
      cuda_on_host::fail_allocation(nth, device);
      cuda_on_host::fail_allocation(nth + 1, device);
    });
    ASSERT_EQ(result.error, "") << nth;
  }
}

TEST_P(Nccl, MoveThatFailsLeavesTheAnswerRight) {
  for (const bool hangs : {true, false}) {
    const RunResult result =
        run(check_moving_blocks, {"balance.policy=adaptive", "nccl.timeout_seconds=0.3"}, [&] {
          for (int device = 0; device < GetParam().gpus; ++device) {
            if (hangs) cuda_on_host::hang_collective(4, device);
            for (std::uint64_t nth = 10; !hangs && nth < 60; nth += 7) {
              cuda_on_host::fail_allocation(nth, device);
              cuda_on_host::fail_allocation(nth + 1, device);
            }
          }
        });
    ASSERT_EQ(result.error, "");
  }
}

std::vector<Layout> layouts() {
  std::vector<Layout> all;
  for (const bool eager : {false, true}) {
    for (const int gpus : {2, 3, 4}) {
      all.push_back({1, gpus, eager});
      all.push_back({static_cast<std::uint32_t>(gpus), gpus, eager});
    }
  }
  return all;
}
INSTANTIATE_TEST_SUITE_P(With, Nccl, testing::ValuesIn(layouts()),
                         testing::PrintToStringParamName());

void expect_host_path(const RunResult& result, const std::string& reason) {
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.notices, ElementsAre(HasSubstr(reason)));
  EXPECT_THAT(result.jobs.at(0).nccl_fallbacks, ElementsAre(HasSubstr(reason)));
  EXPECT_EQ(nccl_bytes(result), 0U);
}

TEST(NcclFallback, MissingLibrary) {
  expect_host_path(
      run_locally(gpus_only(2, 3, false, {"nccl.library=/no/libnccl.so"}), broadcast_and_reduce),
      "/no/libnccl.so");
}

TEST(NcclFallback, SharedGpu) {
  ClusterSpec spec = gpus_only(2, 2, false);
  spec.gpus_share_a_card = true;
  expect_host_path(run_locally(spec, broadcast_and_reduce), "two devices share the GPU");
}

TEST(NcclFallback, CheckThatFindsAWrongByte) {
  for (const std::uint64_t nth : {1, 2, 3}) {
    expect_host_path(run_locally(gpus_only(2, 3, true), broadcast_and_reduce,
                                 [&] { cuda_on_host::corrupt_collective(nth, nth == 2 ? 0 : 1); }),
                     "start-up check failed");
  }
}

TEST(NcclFallback, MemberThatCannotJoinDoesNotMakeTheOthersWait) {
  expect_host_path(run_locally(gpus_only(3, 3, false, {"nccl.timeout_seconds=1e6"}),
                               broadcast_and_reduce, [] { cuda_on_host::fail_nccl_init(2); }),
                   "NCCL is not used on");
}

TEST(NcclFallback, ErrorInAReduction) {
  const RunResult result =
      run_locally(gpus_only(2, 4, false, {"nccl.timeout_seconds=1e6"}), broadcast_and_reduce,
                  [] { cuda_on_host::fail_collective(5, 2); });
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.jobs.at(1).nccl_fallbacks, ElementsAre(HasSubstr("NCCL is not used on")));
}

TEST(NcclFallback, TurnedOffIsSilent) {
  const RunResult result =
      run_locally(gpus_only(2, 4, false, {"nccl.enabled=false"}), broadcast_and_reduce);
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.notices, IsEmpty());
  EXPECT_EQ(cuda_on_host::counters().nccl_groups, 0U);
}

TEST(NcclFallback, CellsLostWithTheirGpusAreComputedAgain) {
  // The reduction hangs, and meanwhile all GPUs are lost with the only copy of their cells.
  const RunResult result = run_locally(
      gpus_only(1, 2, false, {"devices.cpu_threads=1", "nccl.timeout_seconds=1e6"}),
      [](Cluster& cluster) {
        const std::jthread saboteur([] {
          while (cuda_on_host::counters().nccl_groups < 8) std::this_thread::yield();
          cuda_on_host::raise_sticky_error();
        });
        peer_checks().back().run(cluster);
      },
      [] { cuda_on_host::hang_collective(4, 0); });
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.notices, Contains(HasSubstr("CUDA error 700")));
}

TEST(NcclFallback, BlocksThatArrivedAreNotTrustedIfAnotherMemberFailed) {
  using namespace detail;
  cuda_on_host::reset();
  GpuState state(std::uint64_t{16} << 20, 2, 1, Settings{});
  PeerLink link(state, {});
  const auto take = [&](const PeerStep& step) {
    PeerReply reply;
    link.take_step(step, [] { return false; }, reply);
    return reply;
  };
  StagePlan plan;
  plan.input.cache = DatasetId{1};
  state.store.begin_stage(plan.job.key, plan.input.cache, 1 << 20);
  const BatchShape shape{{{.rows = 10, .row_bytes = 8, .data_bytes = 80}}};
  state.store.keep(plan.input.cache, {0, 10}, DeviceBatch::make_if_free(state.gpu, shape));

  // A group of one, which sends the block to itself under another range.
  take(JoinGroup{take(NameGroup{}).group_id.value_or(NcclGroupId{}), root_member, 1});
  take(OfferBlocks{{{plan.input.cache, ItemRange{0, 10}, root_member}}});
  take(ExpectBlocks{{{plan.input.cache, ItemRange{10, 20}, root_member, shape}}});
  take(RunStaged{});
  EXPECT_TRUE(state.store.find(plan.input.cache, {10, 20}).resident);
  take(Unstage{.leaves_group = true});
  EXPECT_FALSE(state.store.find(plan.input.cache, {10, 20}).resident);
}

TEST(NcclKeys, TextTuplesAndStatesWithNoAtomicMerge) {
  const std::set<std::string> names{"keys: words", "keys: fixed size, custom reducer",
                                    "keys: tuples"};
  const auto run_checks = [&](Cluster& cluster) {
    for (const FormCheck& check : keyed_checks()) {
      if (names.contains(check.name)) check.run(cluster.with({.name = check.name}));
    }
  };
  for (const ClusterSpec& spec : {gpus_only(1, 2, false), gpus_only(3, 3, true)}) {
    const RunResult result = run_locally(spec, run_checks);
    ASSERT_EQ(result.error, "");
    std::set<std::string> over_nccl;
    for (const ReportedJob& job : result.jobs) {
      EXPECT_THAT(job.nccl_fallbacks, IsEmpty()) << job.name;
      if (job.bytes_moved.at("nccl") > 0) over_nccl.insert(job.name);
    }
    EXPECT_EQ(over_nccl, names);
  }
}

/// The numbers below 12,000. Every fifth read is slow, and so draws a backup.
struct FitfulNumbers {
  using Item = std::uint64_t;

  std::shared_ptr<std::atomic<int>> reads = std::make_shared<std::atomic<int>>();

  static std::uint64_t size() { return 12 * residues; }
  void read(std::uint64_t begin, std::uint64_t end, ItemWriter<Item>& out) const {
    if (++*reads % 5 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(40));
    for (std::uint64_t item = begin; item < end; ++item) out.push(item);
  }
};

TEST(NcclKeys, SegmentsThatLostToABackupAreLeftOut) {
  // Whether a loser is sealed before the stage ends depends on timing.
  for (int attempt = 0; attempt < 4; ++attempt) {
    const RunResult result =
        run_locally(gpus_only(1, 3, false, {"balance.policy=adaptive"}), [](Cluster& cluster) {
          const auto counts = cluster.run(CountResidues{residues}, dataset(FitfulNumbers{}));
          EXPECT_EQ(counts.size(), residues);
          for (const auto& [residue, count] : counts.collect()) ASSERT_EQ(count, 12U) << residue;
        });
    ASSERT_EQ(result.error, "");
  }
}

TEST(NcclKeys, SmallTablesNeverStartIt) {
  const RunResult result =
      run_locally(gpus_only(2, 2, false, {"nccl.min_bytes=" + std::to_string(4 * residue_bytes)}),
                  count_residues);
  ASSERT_EQ(result.error, "");
  EXPECT_THAT(result.jobs.at(0).nccl_fallbacks, IsEmpty());
  EXPECT_EQ(cuda_on_host::counters().nccl_groups, 0U);
}

TEST(NcclKeys, ExchangeThatFailsLeavesThemToTheHostWithoutAnotherMap) {
  const auto expect_fallback = [&](const std::string& setting, const std::function<void()>& fault,
                                   const std::string& reason) {
    const RunResult result =
        run_locally(gpus_only(2, 4, false, {setting}), count_residues_twice, fault);
    expect_host_path(result, reason);
    EXPECT_EQ(result.jobs.at(1).nccl_fallbacks, result.notices);
    for (const ReportedDevice& device : result.jobs.at(0).devices) EXPECT_EQ(device.tasks, 1U);
  };
  expect_fallback("nccl.library=/no/libnccl.so", {}, "/no/libnccl.so");
  expect_fallback(
      "nccl.timeout_seconds=0.3", [] { cuda_on_host::hang_collective(4, 1); },
      "did not end in 0.3 s");
  expect_fallback(
      "nccl.timeout_seconds=1e6", [] { cuda_on_host::fail_collective(4, 2); }, "NCCL failed");
}

TEST(NcclKeys, GpuWithNoRoomSendsThemThroughTheHost) {
  const RunResult result =
      run_locally(gpus_only(1, 2, false, {"devices.memory=2MiB"}),
                  [](Cluster& cluster) { EXPECT_TRUE(counts_residues(cluster, 50'000, 2)); });
  ASSERT_EQ(result.error, "");
  EXPECT_THAT(result.notices, IsEmpty());
  EXPECT_GT(result.jobs.at(0).bytes_moved.at("upload"), 50'000 * sizeof(std::uint64_t));
}

TEST(NcclKeys, AnyOneFailedAllocationLeavesTheAnswerRight) {
  const ClusterSpec spec = gpus_only(1, 2, false, {"devices.streams=1"});
  ASSERT_EQ(run_locally(spec, count_residues).error, "");
  const std::uint64_t allocations = cuda_on_host::counters().device_allocations / 2;
  int fallbacks = 0;
  for (std::uint64_t nth = allocations / 2; nth <= allocations; nth += 2) {
    // The pool tries again after each thing that it can give up.
    const RunResult result = run_locally(spec, count_residues, [&] {
      for (std::uint64_t again = 0; again < 6; ++again)
        cuda_on_host::fail_allocation(nth + again, 1);
    });
    ASSERT_EQ(result.error, "") << nth;
    fallbacks += result.jobs.at(0).nccl_fallbacks.empty() ? 0 : 1;
  }
  EXPECT_GT(fallbacks, 0);
}

TEST(NcclKeys, LostWithTheirGpusAreComputedAgain) {
  const RunResult result = run_locally(
      gpus_only(1, 2, false, {"devices.cpu_threads=1", "nccl.timeout_seconds=1e6"}),
      [](Cluster& cluster) {
        const std::jthread saboteur([] {
          while (cuda_on_host::counters().nccl_groups < 8) std::this_thread::yield();
          cuda_on_host::raise_sticky_error();
        });
        count_residues(cluster);
      },
      [] { cuda_on_host::hang_collective(4, 0); });
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.jobs.at(0).nccl_fallbacks, Contains(HasSubstr("CUDA error 700")));
}

TEST(Multicast, EntersEachNodeOnceAndReachesEachTargetOnce) {
  using detail::Rank;
  // Ranks dealt round three nodes, as `--map-by node` does.
  const std::vector<std::uint32_t> nodes{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1};
  const std::vector<Rank> targets{Rank{2}, Rank{3}, Rank{4}, Rank{5}, Rank{7}, Rank{8}, Rank{10}};
  std::vector<Rank> reached{detail::master_rank};
  std::vector<int> entries(3);
  for (const detail::Hop hop : detail::route_by_node(targets, nodes)) {
    EXPECT_THAT(reached, Contains(hop.from));
    reached.push_back(hop.to);
    if (nodes[index_of(hop.from)] != nodes[index_of(hop.to)]) ++entries[nodes[index_of(hop.to)]];
  }
  EXPECT_THAT(std::vector(reached.begin() + 1, reached.end()),
              testing::UnorderedElementsAreArray(targets));
  EXPECT_THAT(entries, ElementsAre(0, 1, 1));
}

}  // namespace
}  // namespace yoke::test
