// What tests/forms/sum_checks.cpp leaves out: many terms, NCCL, and Sum on a user's own types.

#include <set>

#include <gmock/gmock.h>

#include "forms/checks.hpp"
#include "support/local_cluster.hpp"
#include "support/settings.hpp"

namespace yoke::test {
namespace {

template <class Number, class Reducer = Sum>
struct RepeatedTerm {
  using Value = Number;
  using Reduce = Reducer;

  Value term;

  static constexpr Needs needs() { return {.host_only = true}; }
  void map(std::uint64_t, auto& emit) const {
    for (int i = 0; i < 1000; ++i) emit(term);
  }
};

TEST(Sum, OfAMillionFloatsIsRoundedOnce) {
  run_locally({1, {"devices.cpu_threads=1", equal}}, [](Cluster& cluster) {
    EXPECT_EQ(cluster.run(RepeatedTerm<float>{0.1F}, range(1000)),
              static_cast<float>(1e6 * double{0.1F}));
  });
}

TEST(Sum, ThatOverflowsFailsTheRunAndNamesTheJob) {
  const RunResult result = run_to_failure({1, {"devices.cpu_threads=1"}}, [](Cluster& cluster) {
    cluster.with({.name = "Tally"}).run(RepeatedTerm<int>{10'000}, range(1000));
  });
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.error, testing::HasSubstr("job Tally failed: overflow: the sum 10000000000 "));
}

struct Offset {
  int east;
  int north;

  Offset& operator+=(const Offset& other) {
    east += other.east;
    north += other.north;
    return *this;
  }
};

struct NegatedSum {
  static int identity() { return Sum::identity<int>(); }
  static void merge(int& into, const int& from) { Sum::merge(into, from); }
  static int finish(int sum) { return -sum; }
};

TEST(Sum, WrapsOnlyUnsigned64BitsAndServesAUsersOwnTypes) {
  using Value = Tuple<std::uint64_t, Offset, int>;
  using Job = RepeatedTerm<Value, Tuple<Sum, Sum, NegatedSum>>;
  run_locally({1, {"devices.cpu_threads=1"}}, [](Cluster& cluster) {
    const auto [wrapped, offset, negated] =
        cluster.run(Job{Value(highest<std::uint64_t>, {1, -2}, 3)}, range(1));
    EXPECT_EQ(wrapped, highest<std::uint64_t> - 999);
    EXPECT_EQ(offset.east, 1000);
    EXPECT_EQ(offset.north, -2000);
    EXPECT_EQ(negated, -3000);
  });
}

TEST(Sum, StaysWideOverNccl) {
  const std::set<std::string> names{"wide sums: dense numbers", "wide sums: keys"};
  const ClusterSpec spec{
      1, {no_cpu, equal, always_on_gpus, "nccl.min_bytes=1", "devices.memory=16MiB"}, 4};
  const RunResult result = run_locally(spec, [&](Cluster& cluster) {
    for (const FormCheck& check : sum_checks()) {
      if (names.contains(check.name)) check.run(cluster);
    }
  });
  EXPECT_EQ(result.jobs.size(), 8U);
  for (const ReportedJob& job : result.jobs) {
    EXPECT_THAT(job.nccl_fallbacks, testing::IsEmpty()) << job.name;
    EXPECT_GT(job.bytes_moved.at("nccl"), 0U) << job.name;
  }
}

}  // namespace
}  // namespace yoke::test
