#include <algorithm>

#include "forms/checks.hpp"

namespace yoke::test {
namespace {

struct Entry {
  std::uint64_t key;
  std::uint64_t number;

  bool operator==(const Entry&) const = default;
};

struct ByKey {
  std::uint64_t operator()(const Entry& entry) const { return entry.key; }
};

/// Enough for batches that a GPU finds worth sorting.
constexpr std::uint64_t entry_count = 400'000;

/// Keys repeat, and half of them differ only in bytes that a first pass does not see.
void check_sort(const Cluster& cluster) {
  std::vector<Entry> entries;
  entries.reserve(entry_count);
  for (std::uint64_t i = 0; i < entry_count; ++i) {
    const std::uint64_t bits = scramble(i) % 60'000;
    entries.push_back({i % 2 == 0 ? bits : bits << 48, i});
  }
  const std::vector<Entry> sorted = collect_as<Entry>(cluster.sort(entries, ByKey{}));
  std::ranges::stable_sort(entries, {}, ByKey{});
  expect(sorted == entries, "order");
}

}  // namespace

std::vector<FormCheck> sort_checks() { return {{"stable sort", check_sort}}; }

}  // namespace yoke::test
