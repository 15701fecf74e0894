#include <cstdint>

#include <gtest/gtest.h>

#include <yoke/detail/job/erased_reducer.hpp>
#include <yoke/yoke.hpp>

#include "shuffle/key_runs.hpp"

namespace yoke::test {
namespace {

struct Counting {
  using Value = std::uint64_t;
  using Reduce = Sum;
};

/// How many entries with the key 0 leave a table that gets `key_of(i)` for each `i` below `count`.
std::uint64_t entries_of_key_0(std::uint64_t count, auto key_of) {
  const detail::ReducerOps reducer = detail::ErasedReducer<Counting>::ops();
  detail::KeyTable table(reducer);
  std::uint64_t entries = 0;
  const auto drain = [&] {
    detail::KeyRunWriter writer(reducer.state_bytes);
    table.for_each([&](detail::KeyBytes key, const void* state) {
      entries += detail::load_bytes<std::uint64_t>(key.data()) == 0 ? 1U : 0U;
      writer.add(key, state);
    });
    writer.take_run();
    return writer.has_seen_hot_bucket();
  };
  table.limit(std::size_t{64} << 20, drain);
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t key = key_of(i);
    table.stage({reinterpret_cast<const std::byte*>(&key), sizeof key}, false);
    if (table.must_resolve()) table.resolve();
  }
  table.resolve();
  drain();
  return entries;
}

TEST(KeyTable, PassesKeysOnWhileFewRepeat) {
  EXPECT_GT(entries_of_key_0(600'000, [](std::uint64_t i) { return i % 20'000 == 0 ? 0 : i; }),
            20U);
}

TEST(KeyTable, GoesBackToCombiningAHotKey) {
  const auto a_fifth_is_0 = [](std::uint64_t i) { return i % 5 == 0 ? 0 : i; };
  // It comes 90,000 times more, and each further table that fills up has it once.
  EXPECT_LE(entries_of_key_0(900'000, a_fifth_is_0), entries_of_key_0(450'000, a_fifth_is_0) + 3);
}

}  // namespace
}  // namespace yoke::test
