#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>

#include <gtest/gtest.h>

namespace yoke::test {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr std::uint64_t thinning = 20;
#else
inline constexpr std::uint64_t thinning = 1;
#endif

/// YOKE_SEED=N replays the seed that a failure names, and YOKE_SEED=N-M runs those from N up to M.
inline void for_seeds(std::uint64_t count, const std::function<void(std::uint64_t)>& check) {
  std::uint64_t seed = 0;
  std::uint64_t end = count / thinning;
  if (const char* chosen = std::getenv("YOKE_SEED")) {
    char* rest = nullptr;
    seed = std::strtoull(chosen, &rest, 10);
    end = *rest == '-' ? std::strtoull(rest + 1, nullptr, 10) : seed + 1;
  }
  for (; seed < end && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("replay with YOKE_SEED=" + std::to_string(seed));
    EXPECT_NO_THROW(check(seed));
  }
}

}  // namespace yoke::test
