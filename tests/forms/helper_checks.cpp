// What a `map` may call: Text's functions, Random and the arithmetic on points. Also Mean and
// count_distinct.

#include <array>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

#include "forms/checks.hpp"

namespace yoke::test {
namespace {

/// Of Text or std::string_view.
YOKE_CALLS_HOST_CODE
template <class View>
YOKE_HD std::uint64_t all_answers(View a, View b) {
  std::uint64_t bits = 0;
  const bool answers[] = {a == b,
                          a != b,
                          (a < b),
                          a <= b,
                          (a > b),
                          a >= b,
                          (a < "ab"),
                          "ab" <= a,
                          a == "a",
                          a.starts_with(b),
                          a.starts_with("a"),
                          a.starts_with('b')};
  for (const bool answer : answers) bits = bits * 2 + (answer ? 1 : 0);
  const std::size_t places[] = {a.find(b),
                                a.find(b, 1),
                                a.find(b, 9),
                                a.find("ba"),
                                a.find('b', 2),
                                a.substr(a.size() / 2).find(b),
                                a.substr(0, 2).size()};
  for (const std::size_t place : places) bits = bits * 16 + (place + 1);
  return bits;
}

struct CompareTexts {
  using Value = std::uint64_t;

  YOKE_HD void map(Text text, auto& emit, const Rows<Text>& others) const {
    for (const Text other : others) emit(all_answers(text, other));
  }
};

void check_text_functions(const Cluster& cluster) {
  const std::vector<std::string> texts{"",     "a",  "b",    "ab",    "aab",
                                       "abab", "ba", "\xff", "a\xe9", {"a\0b", 3}};
  std::vector<std::uint64_t> expected;
  for (const std::string_view a : texts) {
    for (const std::string_view b : texts) {
      expected.push_back(all_answers(a, b));
      expect((Text(a) == b) == (a == b) && (a < Text(b)) == (a < b), "comparison with a view");
    }
  }
  expect(collect_as<std::uint64_t>(cluster.run(CompareTexts{}, texts, texts)) == expected,
         "answers");
  expect(Text("ab").substr(3).empty(), "text past the end");
}

struct MeansByKey {
  using Key = std::uint32_t;
  using Value = Tuple<std::int32_t, float>;
  using Reduce = yoke::Mean;

  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    emit(scramble(item) % 5,
         {static_cast<std::int32_t>(scramble(item)), static_cast<float>(item) / 4});
  }
};

struct MeanOfItems {
  using Value = std::uint64_t;
  using Reduce = yoke::Mean;

  YOKE_HD void map(std::uint64_t item, auto& emit) const { emit(item); }
};

/// All the sums here are exact in double.
void check_built_in_mean(const Cluster& cluster) {
  std::map<std::uint32_t, std::array<double, 3>> sums;
  for (std::uint64_t item = 0; item < 5000; ++item) {
    auto& [first, second, count] = sums[scramble(item) % 5];
    first += static_cast<std::int32_t>(scramble(item));
    second += static_cast<double>(item) / 4;
    ++count;
  }
  const auto means = cluster.run(MeansByKey{}, range(5000));
  expect(means.size() == sums.size(), "size");
  for (const auto& [key, mean] : means.collect()) {
    const auto [first, second, count] = sums.at(key);
    expect(mean == Tuple(first / count, second / count), "mean of key " + std::to_string(key));
  }
  expect(cluster.run(MeanOfItems{}, range(1000)) == 499.5, "mean of all");
  expect(std::isnan(cluster.run(MeanOfItems{}, range(0))), "mean of nothing");
}

void check_distinct(const Cluster& cluster) {
  std::vector<std::string> keys;
  std::vector<std::uint32_t> values;
  std::map<std::string, std::set<std::uint32_t>> seen;
  for (std::uint64_t i = 0; i < 3000; ++i) {
    keys.emplace_back(scramble(i) % 20, 'k');
    values.push_back(scramble(scramble(i)) %
                     static_cast<std::uint32_t>(1 + 9 * keys.back().size()));
    seen[keys.back()].insert(values.back());
  }
  const auto counts = cluster.count_distinct(zip(dataset(keys), dataset(values)));
  expect(counts.size() == seen.size(), "size");
  for (const auto& [key, count] : counts.collect())
    expect(count == seen.at(std::string(key)).size(), "count");
}

struct Draw {
  using Value = Tuple<std::uint64_t, double, double, double>;

  YOKE_HD static Value draws(std::uint64_t item) {
    Random random(42, item);
    return {random.bits(), random.uniform(-3, 0.1), random.normal(), random.normal(10, 0.3)};
  }
  YOKE_HD void map(std::uint64_t item, auto& emit) const { emit(draws(item)); }
};

void check_random(const Cluster& cluster) {
  const auto found = collect_as<Draw::Value>(cluster.run(Draw{}, range(2000)));
  expect(found.size() == 2000 && get<0>(found[7]) == 0xe55410cc67ee6f2c,
         "bits of Random123's Philox");
  for (std::uint64_t item = 0; item < found.size(); ++item)
    expect(found[item] == Draw::draws(item), "draws, which differ from the driver's");
}

struct FindNearest {
  using Value = Tuple<std::uint32_t, std::uint32_t, std::uint32_t, double, double>;

  YOKE_HD void map(Span<float> point, auto& emit, IndexedRows indexed, Span<double> flat,
                   const Rows<Span<double>>& rows) const {
    const std::uint32_t row = nearest(point, indexed);
    emit({row, nearest(point, flat), nearest(point, rows), dot(point, rows[row]),
          squared_distance(point, indexed[row])});
  }
};

/// Small whole numbers, so that there are ties and no sum is rounded.
void check_points(const Cluster& cluster) {
  for (const auto& [row_count, columns] : {std::pair(1U, 1U), {40, 3}, {19, 21}}) {
    const auto value = [](std::uint64_t i) { return 1000 + scramble(scramble(i)) % 4; };
    std::vector<std::vector<double>> rows(row_count);
    std::vector<double> flat;
    for (std::uint32_t i = 0; i < row_count * columns; ++i)
      rows[i / columns].push_back(flat.emplace_back(value(~i)));

    std::vector<std::vector<float>> points(300);
    std::vector<FindNearest::Value> expected;
    for (std::uint64_t p = 0; p < points.size(); ++p) {
      for (std::uint32_t i = 0; i < columns; ++i)
        points[p].push_back(static_cast<float>(value(p * columns + i)));
      FindNearest::Value best{0, 0, 0, 0, highest<double>};
      for (std::uint32_t row = 0; row < row_count; ++row) {
        double product = 0;
        double distance = 0;
        for (std::uint32_t i = 0; i < columns; ++i) {
          product += points[p][i] * rows[row][i];
          distance += std::pow(points[p][i] - rows[row][i], 2);
        }
        if (distance < get<4>(best)) best = {row, row, row, product, distance};
      }
      expected.push_back(best);
    }
    const auto found = cluster.run(FindNearest{}, points, index_rows(flat, columns), flat, rows);
    expect(collect_as<FindNearest::Value>(found) == expected, "rows of " + std::to_string(columns));
  }
}

}  // namespace

std::vector<FormCheck> helper_checks() {
  return {{"text: comparing and searching", check_text_functions},
          {"mean", check_built_in_mean},
          {"distinct values by key", check_distinct},
          {"random draws", check_random},
          {"nearest rows", check_points}};
}

}  // namespace yoke::test
