#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include <sched.h>

namespace yoke::detail {

/// Calls `work(i)` for every i below `count`, on up to 32 of this process's cores. Each thread has
/// its own copy of `work`. Throws what the lowest i threw.
template <class Work>
void for_each_in_parallel(std::size_t count, const Work& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t first_failed = count;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    Work own = work;
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        own(i);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (i < first_failed) failure = std::current_exception();
        first_failed = std::min(first_failed, i);
      }
    }
  };

  cpu_set_t cores;
  const int core_count = ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 32;
  const std::size_t threads = std::min(count, static_cast<std::size_t>(std::min(core_count, 32)));
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < threads) helpers.emplace_back(take_turns);
  take_turns();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace yoke::detail
