#include <thread>

#include <gtest/gtest.h>

#include "mpi/stall_watch.hpp"

namespace yoke::detail {
namespace {

int get_stuck() {
  StallWatch watch(3);
  watch.set_limit(1);
  return watch.run("MPI_Test", [] {
    std::this_thread::sleep_for(std::chrono::hours(1));
    return 0;
  });
}

TEST(StallWatchDeathTest, EndsTheProcessAndNamesTheCall) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(get_stuck(), testing::ExitedWithCode(1),
              "rank 3: the MPI library has been stuck in MPI_Test");
}

}  // namespace
}  // namespace yoke::detail
