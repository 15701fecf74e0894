// Chains that end in each form of job.

#include <algorithm>
#include <map>

#include "forms/checks.hpp"

namespace yoke::test {
namespace {

/// Emits from 0 to 2 numbers for an item, and fails the multiples of `failing` after that.
struct FanOut {
  using Value = std::uint32_t;

  std::uint8_t failing = 0;

  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    for (std::uint32_t i = 0; i < scramble(item) % 3; ++i) emit(scramble(item) % 1000 + i);
    if (failing > 0 && item % failing == 0) emit.fail("a multiple");
  }
};

/// The numbers that FanOut emits, with the items that they come from.
std::vector<std::pair<std::uint64_t, std::uint32_t>> fanned_out(std::uint64_t items) {
  std::vector<std::pair<std::uint64_t, std::uint32_t>> numbers;
  for (std::uint64_t item = 0; item < items; ++item) {
    for (std::uint32_t i = 0; i < scramble(item) % 3; ++i)
      numbers.emplace_back(item, scramble(item) % 1000 + i);
  }
  return numbers;
}

/// Drops the odd numbers. Its text lies on its own stack.
struct NameEven {
  using Value = Tuple<Text, std::uint32_t>;

  YOKE_HD void map(std::uint32_t number, auto& emit, Span<char> letters) const {
    if (number % 2 == 1) return emit.count(0);
    const char name[] = {letters[number % letters.size()], letters[number / 500]};
    emit({Text(name, 2), number});
  }
};

struct WeighByName {
  using Key = Text;
  using Value = std::uint64_t;
  using Reduce = Sum;

  double unused_but_aligned = 0;

  YOKE_HD void map(NameEven::Value named, auto& emit, Span<std::uint64_t> weights) const {
    emit(get<0>(named), get<1>(named) * weights[0] + emit.position().index);
  }
};

void check_three_jobs(const Cluster& cluster) {
  const std::vector<char> letters{'a', 'b', 'c', 'd', 'e'};
  for (const std::uint64_t items : item_counts) {
    std::map<std::string, std::uint64_t> expected;
    std::uint64_t odd = 0;
    for (const auto& [item, number] : fanned_out(items)) {
      odd += number % 2;
      if (number % 2 == 0)
        expected[{letters[number % 5], letters[number / 500]}] += 7ULL * number + item;
    }
    const auto job = cluster.submit(chain(FanOut{}, NameEven{}, WeighByName{}), range(items),
                                    letters, std::vector<std::uint64_t>{7});
    std::map<std::string, std::uint64_t> found;
    for (const auto& [name, weight] : job.wait().collect()) found.emplace(name, weight);
    expect(found == expected, "weights of " + std::to_string(items) + " items");
    expect(job.counter(0) == odd, "count");
  }
}

struct CountByRemainder {
  using Value = std::uint64_t;
  using Reduce = Sum;

  std::uint32_t divisor;

  std::uint32_t key_count() const { return divisor; }
  YOKE_HD void map(std::uint32_t number, auto& emit) const { emit(number % divisor, 1); }
};

void check_failed_items(const Cluster& cluster) {
  std::vector<std::uint64_t> expected(7);
  for (const auto& [item, number] : fanned_out(2000))
    expected[number % 7] += item % 250 != 0 ? 1U : 0U;
  const auto counts = cluster.with({.max_failed_items = 8})
                          .run(chain(FanOut{250}, CountByRemainder{7}), range(2000));
  expect(collect_as<std::uint64_t>(counts) == expected, "counts less the failed items'");
}

struct MaskToByte {
  using Value = std::uint8_t;

  YOKE_HD void map(std::uint32_t number, auto& emit, Span<std::uint32_t> mask) const {
    emit(number & mask[0]);
  }
};

struct ListByRemainder {
  using Key = std::uint32_t;
  using Value = std::uint8_t;
  using Output = Tuple<std::uint32_t, std::uint64_t>;

  YOKE_HD void map(std::uint8_t number, auto& emit) const { emit(number % 3U, number); }
  void reduce_group(Key key, Values<Value> values, auto& emit) const {
    std::uint64_t folded = 0;
    for (const Value value : values) folded = folded * 31 + value;
    emit({key, folded});
  }
};

void check_groups_and_overflow(const Cluster& cluster) {
  std::map<std::uint32_t, std::uint64_t> expected;
  for (const auto& [item, number] : fanned_out(3000)) {
    std::uint64_t& folded = expected[(number & 255) % 3];
    folded = folded * 31 + (number & 255);
  }
  const auto run = [&](std::uint32_t mask) {
    return cluster.run(chain(chain(FanOut{}, MaskToByte{}), ListByRemainder{}), range(3000),
                       std::vector{mask});
  };
  std::map<std::uint32_t, std::uint64_t> found;
  for (const auto& [key, folded] : run(255).collect()) found.emplace(key, folded);
  expect(found == expected, "groups");
  expect_error([&] { run(511); }, "overflow");
}

}  // namespace

std::vector<FormCheck> chain_checks() {
  return {{"chain: three jobs with side data", check_three_jobs},
          {"chain: a failed item emits nothing", check_failed_items},
          {"chain: groups, and a value that does not fit", check_groups_and_overflow}};
}

}  // namespace yoke::test
