// ExactSum in each form. Terms of every size come in pairs that cancel, far apart in the input, so
// the true sum is that of the small whole numbers between them.

#include <cmath>

#include "forms/checks.hpp"

namespace yoke::test {
namespace {

constexpr std::uint64_t third = 1500;
constexpr std::uint64_t item_count = 3 * third;

template <class T>
YOKE_HD T term_of(std::uint64_t item) {
  const std::uint32_t random = scramble(item % third);
  if (item / third == 1) return static_cast<T>(random % 1000);
  // Half are of one size and have nearly all bits set, so that limbs must carry.
  const int powers = sizeof(T) == 4 ? 200 : 2000;
  const int power = random % 2 == 0 ? 40 : static_cast<int>(random % powers) - powers / 2 - 60;
  const T term = std::ldexp(static_cast<T>(0x1fffffffffffff - random % 1000), power);
  return item < third ? term : -term;
}

YOKE_HD std::uint32_t key_of(std::uint64_t item, std::uint32_t keys) {
  return scramble(item % third + third) % keys;
}

std::vector<double> sums_by_key(std::uint32_t keys) {
  std::vector<double> sums(keys);
  for (std::uint64_t item = third; item < 2 * third; ++item)
    sums[key_of(item, keys)] += term_of<double>(item);
  return sums;
}

struct ExactTotal {
  using Value = double;
  using Reduce = ExactSum;

  /// Emitted beside the first and the last item.
  double first = 0;
  double last = 0;

  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    emit(term_of<double>(item));
    if (item == 0) emit(first);
    if (item == item_count - 1) emit(last);
  }
};

void check_total(const Cluster& cluster) {
  constexpr double infinity = highest<double>;
  const auto items = range(item_count);
  const double sum = sums_by_key(1).front();
  expect(cluster.run(ExactTotal{}, items) == sum, "sum");
  expect(cluster.run(ExactTotal{-sum, 5e-324}, items) == 5e-324, "subnormal sum");
  expect(cluster.run(ExactTotal{-infinity, 1}, items) == -infinity, "infinite sum");
  expect(std::isnan(cluster.run(ExactTotal{infinity, -infinity}, items)), "sum of infinities");
}

struct ExactRows {
  using Value = float;
  using Reduce = ExactSum;
  static constexpr std::uint32_t width = 9;

  std::uint32_t keys;

  std::uint32_t key_count() const { return keys; }
  static std::uint32_t row_width() { return width; }
  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    float terms[width];
    for (std::uint32_t i = 0; i < width; ++i)
      terms[i] = (i % 2 == 0 ? 1.0F : -1.0F) * term_of<float>(item);
    emit.row(key_of(item, keys)).add(Span<float>(terms, width));
  }
};

void check_rows(const Cluster& cluster, std::uint32_t keys) {
  std::vector<float> expected;
  for (const double sum : sums_by_key(keys)) {
    for (std::uint32_t i = 0; i < ExactRows::width; ++i)
      expected.push_back(static_cast<float>(i % 2 == 0 ? sum : -sum));
  }
  std::vector<float> found;
  for (const Span<float> row : cluster.run(ExactRows{keys}, range(item_count)).collect()) {
    found.insert(found.end(), row.begin(), row.end());
  }
  expect(found == expected, "rows of sums");
}

struct ExactByKey {
  using Key = std::uint32_t;
  using Value = Tuple<std::uint32_t, double, float>;
  using Reduce = ExactSum;
  static constexpr std::uint32_t keys = 60;

  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    emit(key_of(item, keys), {1, term_of<double>(item), term_of<float>(item)});
  }
};

void check_exact_keys(const Cluster& cluster) {
  const std::vector<double> sums = sums_by_key(ExactByKey::keys);
  std::uint64_t items = 0;
  for (const auto& [key, totals] : cluster.run(ExactByKey{}, range(item_count)).collect()) {
    const auto [count, of_doubles, of_floats] = totals;
    expect(of_doubles == sums.at(key) && of_floats == sums.at(key), "sums of a key");
    items += count;
  }
  expect(items == item_count, "count");
}

}  // namespace

std::vector<FormCheck> exact_checks() {
  return {
      {"exact sums: one value", check_total},
      {"exact sums: few dense keys", [](const Cluster& cluster) { check_rows(cluster, 2); }},
      {"exact sums: many dense keys", [](const Cluster& cluster) { check_rows(cluster, 60); }},
      {"exact sums: keys", check_exact_keys},
  };
}

}  // namespace yoke::test
