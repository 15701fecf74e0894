#include <array>
#include <charconv>

#include "forms/checks.hpp"

namespace yoke::test {
namespace {

/// Text becomes as many numbers as it says, and "x" is rejected. The map adds those up.
struct Unpack {
  using Prepared = Span<std::uint32_t>;
  using Value = Tuple<std::uint64_t, std::uint32_t>;

  static std::uint32_t count_in(Text text) {
    std::uint32_t count = 0;
    std::from_chars(text.begin(), text.end(), count);
    return count;
  }
  static std::array<std::uint32_t, 1> features(Text text) { return {count_in(text)}; }

  void prepare(Text text, auto& emit) const {
    if (text == Text("x")) return emit.reject("no number");
    std::uint32_t next = 0;
    for (std::uint32_t& number : emit.values(count_in(text))) number = ++next;
  }

  YOKE_HD void map(Prepared numbers, auto& emit) const {
    std::uint32_t sum = 0;
    for (const std::uint32_t number : numbers) sum += number;
    emit(Value{emit.position().index, sum});
  }
};

void check_prepare(const Cluster& cluster) {
  for (const std::uint64_t count : {0U, 1U, 3000U}) {
    std::vector<std::string> texts;
    std::vector<Unpack::Value> expected;
    std::vector<std::uint64_t> rejected;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint32_t last = scramble(i) % 200;
      const bool is_bad = i % 501 == 500;
      texts.push_back(is_bad ? "x" : std::to_string(last));
      if (is_bad) rejected.push_back(i);
      if (!is_bad) expected.emplace_back(i, last * (last + 1) / 2);
    }
    const std::size_t earlier = cluster.failed_items().size();
    const auto sums = cluster.with({.max_failed_items = 5}).run(Unpack{}, texts);
    expect(collect_as<Unpack::Value>(sums) == expected, "sums");
    std::vector<std::uint64_t> set_aside;
    const std::vector<FailedItem> failed = cluster.failed_items();
    for (std::size_t i = earlier; i < failed.size(); ++i)
      set_aside.push_back(failed[i].position.index);
    expect(set_aside == rejected, "rejected items");
  }
  expect_error([&] { cluster.run(Unpack{}, std::vector<std::string>{"1", "x"}); },
               "position 1: no number");
}

}  // namespace

std::vector<FormCheck> prepare_checks() { return {{"prepare", check_prepare}}; }

}  // namespace yoke::test
