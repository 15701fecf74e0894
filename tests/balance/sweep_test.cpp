// Whole runs of a few long items on CPU threads. Items wait for one another, so that a run which
// leaves a thread idle cannot end well.

#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/local_cluster.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

/// The items in the order that they began, on any rank.
class Starts {
 public:
  void add(std::uint64_t item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(item);
    changed_.notify_all();
  }
  bool await(std::size_t count) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, 20s, [&] { return items_.size() >= count; });
  }
  std::vector<std::uint64_t> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(items_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::uint64_t> items_;
};
Starts starts;

/// Every fifth of the first items lasts until all have begun.
struct Holds {
  using Value = std::uint64_t;

  std::uint64_t items;
  std::uint64_t holders;

  static Needs needs() { return {.backups = false}; }
  void map(std::uint64_t item, auto& emit) const {
    starts.add(item);
    std::this_thread::sleep_for(25ms);
    if (item % 5 != 0 || item / 5 >= holders || starts.await(items)) emit(item);
  }
};

TEST(Sweep, IdleThreadsGetWorkWhileOthersAreOnLongItems) {
  for (const std::uint32_t ranks : {1U, 2U}) {
    const RunResult result = run_locally({ranks, {"devices.cpu_threads=4"}}, [](Cluster& cluster) {
      std::uint64_t next = 0;
      for (const auto item : cluster.run(Holds{100, 3}, range(100)).collect())
        EXPECT_EQ(item, next++);
      EXPECT_EQ(next, 100U);
      EXPECT_EQ(starts.take().size(), 100U);
    });
    EXPECT_EQ(result.error, "");
  }
}

struct Meet {
  using Value = std::uint64_t;
  using Reduce = Sum;

  static Needs needs() { return {.backups = false}; }
  static void map(Text, auto& emit) {
    starts.add(0);
    emit(starts.await(6) ? 1 : 0);
  }
};

TEST(Sweep, TheLinesOfASmallFileReachEveryThread) {
  const TempFolder folder;
  std::string text;
  for (int line = 0; line < 6; ++line) text += "--rate 0.000125\n";
  const std::string path = folder.write("runs", text);
  const RunResult result = run_locally({3, {"devices.cpu_threads=2"}}, [&](Cluster& cluster) {
    EXPECT_EQ(cluster.run(Meet{}, lines(path)), 6U);
  });
  EXPECT_EQ(result.error, "");
  starts.take();
}

struct Nap {
  using Value = std::uint64_t;
  using Reduce = Sum;

  static void map(Text, auto& emit) {
    std::this_thread::sleep_for(25ms);
    emit(1);
  }
};

TEST(Sweep, TheLinesOfASmallFileCommitInManyTasksOnOneDevice) {
  const TempFolder folder;
  std::string text;
  for (int line = 0; line < 32; ++line) text += "--rate 0.001 --layers 12 --seed 7\n";
  const std::string path = folder.write("runs", text);
  const RunResult result = run_locally({1, {"devices.cpu_threads=4"}}, [&](Cluster& cluster) {
    EXPECT_EQ(cluster.run(Nap{}, lines(path)), 32U);
  });
  EXPECT_GE(result.jobs.at(0).devices.at(0).tasks, 4U);
}

/// Item 3 is the dearest by far.
struct Uneven {
  using Value = std::uint64_t;
  using Reduce = Sum;

  static void map(std::uint64_t item, auto& emit) {
    starts.add(item);
    std::this_thread::sleep_for(item == 3 ? 600ms : 25ms);
    emit(item);
  }
};

TEST(Sweep, TheDearestItemsGoFirstWithAHint) {
  const RunResult result = run_locally({1, {"devices.cpu_threads=1"}}, [](Cluster& cluster) {
    const auto cost = [](std::uint64_t item) { return std::array{3.0, 2.0, 4.0, 5.0, 2.5}[item]; };
    EXPECT_EQ(cluster.with({.item_cost = cost}).run(Uneven{}, range(5)), 10U);
  });
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(starts.take(), ElementsAre(3, 2, 0, 4, 1));
}

TEST(Sweep, AProfileRemembersTheDearestItemOfAnInputOfThatSize) {
  const TempFolder folder;
  const ClusterSpec spec{
      1, {"devices.cpu_threads=1", "profiles.enabled=true", "profiles.dir=" + folder.path()}};
  const auto first_of = [&](std::uint64_t items) {
    const auto driver = [&](Cluster& cluster) { cluster.run(Uneven{}, range(items)); };
    EXPECT_EQ(run_locally(spec, driver).error, "");
    return starts.take().at(0);
  };
  EXPECT_EQ(first_of(5), 0U);
  EXPECT_EQ(first_of(5), 3U);
  EXPECT_EQ(first_of(6), 0U);
}

}  // namespace
}  // namespace yoke::test
