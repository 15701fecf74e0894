// When NCCL starts and ends, and what goes on meanwhile.

#include <functional>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include <cuda_on_host/control.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/cuda/peer_link.hpp"
#include "forms/checks.hpp"
#include "runtime/jobs.hpp"
#include "support/local_cluster.hpp"
#include "support/settings.hpp"

namespace yoke::test {
namespace {

using cuda_on_host::counters;

/// Each of two members takes part in three.
constexpr std::uint64_t groups_in_the_check_of_two = 6;

ClusterSpec two_gpus(std::vector<std::string> settings) {
  settings.insert(settings.end(), {no_cpu, equal, always_on_gpus, "devices.memory=32MiB"});
  return {2, std::move(settings), 2};
}

void send_side_data(const Cluster& cluster, std::uint64_t bytes) {
  const std::vector<std::uint64_t> threes(bytes / sizeof(std::uint64_t), 3);
  EXPECT_EQ(cluster.run(AddUpSide{}, range(100), threes), 300U);
}

TEST(NcclStart, IsNotWorthAFewLargeTransfers) {
  const RunResult result = run_locally(two_gpus({}), [](Cluster& cluster) {
    for (int job = 0; job < 3; ++job) send_side_data(cluster, std::uint64_t{4} << 20);
  });
  ASSERT_EQ(result.error, "");
  EXPECT_EQ(counters().nccl_joins, 0U);
  EXPECT_THAT(result.jobs.back().nccl_fallbacks, testing::IsEmpty());
}

TEST(NcclStart, WaitsUntilItWouldHaveCarriedStartBytes) {
  // This library shows any attempt to start, as a notice.
  const ClusterSpec spec =
      two_gpus({"nccl.min_bytes=1000", "nccl.start_bytes=5000", "nccl.library=/no/libnccl.so"});
  const RunResult result = run_locally(spec, [](Cluster& cluster) {
    for (int job = 0; job < 8; ++job) send_side_data(cluster, 800);
    for (int job = 0; job < 6; ++job) send_side_data(cluster, job < 4 ? 1200 : 800);
  });
  ASSERT_EQ(result.error, "");
  EXPECT_THAT(result.notices, testing::IsEmpty());
}

TEST(NcclStart, HoldsUpNoJobAndServesTheLaterOnes) {
  const std::vector<std::function<void(const Cluster&)>> jobs{
      [](const Cluster& cluster) { send_side_data(cluster, 8000); },
      [](const Cluster& cluster) { EXPECT_TRUE(counts_residues(cluster, 100, 2)); },
      peer_checks().back().run};
  for (const auto& run_job : jobs) {
    const RunResult result = run_locally(
        two_gpus({"nccl.min_bytes=1", "nccl.start_bytes=1", "nccl.timeout_seconds=1e6"}),
        [&](Cluster& cluster) {
          while (counters().nccl_joins < 2) run_job(cluster);
          run_job(cluster);
          EXPECT_EQ(counters().nccl_groups, 0U);
          cuda_on_host::end_hangs();
          while (counters().nccl_groups <= groups_in_the_check_of_two) run_job(cluster);
        },
        [] { cuda_on_host::hang_nccl_init(1); });
    ASSERT_EQ(result.error, "");
    EXPECT_THAT(result.notices, testing::IsEmpty());
    for (const ReportedJob& job : result.jobs) EXPECT_THAT(job.nccl_fallbacks, testing::IsEmpty());
    EXPECT_EQ(result.jobs.front().bytes_moved.at("nccl"), 0U);
    EXPECT_GT(result.jobs.back().bytes_moved.at("nccl"), 0U);
    EXPECT_EQ(counters().nccl_aborts, 2U);
  }
}

TEST(NcclStart, ThatFailsBesideTheJobsTurnsItOff) {
  const RunResult result = run_locally(
      two_gpus({"nccl.min_bytes=1", "nccl.start_bytes=1", "nccl.timeout_seconds=1e6"}),
      [](Cluster& cluster) {
        while (counters().nccl_aborts < 2) send_side_data(cluster, 8000);
      },
      [] { cuda_on_host::fail_nccl_init(1); });
  ASSERT_EQ(result.error, "");
  EXPECT_THAT(result.notices, testing::ElementsAre(testing::HasSubstr("failed to join")));
}

TEST(NcclStart, ThatIsUnderWayEndsWithTheRun) {
  const RunResult result =
      run_locally(two_gpus({"nccl.min_bytes=1", "nccl.start_bytes=1"}), [](Cluster& cluster) {
        while (counters().nccl_joins == 0) send_side_data(cluster, 8000);
      });
  ASSERT_EQ(result.error, "");
  EXPECT_EQ(counters().nccl_aborts, counters().nccl_joins);
}

TEST(NcclAbort, GpuReportsAFailureAndGoesOnWhileAPeerHasNotAborted) {
  using namespace detail;
  cuda_on_host::reset({.devices = 2});
  cuda_on_host::fail_collective(1, 0);
  const NcclGroupId id = make_nccl_group_id("");
  GpuState state(std::uint64_t{16} << 20, 2, 1, Settings{});
  {
    PeerLink link(state, {});
    const auto take = [&](const PeerStep& step) {
      PeerReply reply;
      link.take_step(step, [] { return false; }, reply);
    };
    std::promise<void> may_abort;
    const std::jthread peer([&, told = may_abort.get_future()] {
      EXPECT_EQ(cudaSetDevice(1), cudaSuccess);
      const auto group = join_nccl_group("", id, Member{1}, 2);
      told.wait();
    });
    take(JoinGroup{id, root_member, 2});
    take(StageCheck{});
    EXPECT_THROW(take(RunCheck{}), NcclError);
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, 8), cudaSuccess);
    EXPECT_EQ(cudaFree(memory), cudaSuccess);
    EXPECT_EQ(counters().nccl_aborts, 0U);
    may_abort.set_value();
  }
  EXPECT_EQ(counters().nccl_aborts, 2U);
}

}  // namespace
}  // namespace yoke::test
