// Every operator against a sequential reference: on random rows, split at random points over a
// random cluster.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <set>

#include "operators/references.hpp"
#include "support/local_cluster.hpp"
#include "support/property.hpp"

namespace yoke::test {
namespace {

constexpr int runs = 30;

template <class T>
T any_in(T least, T most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(least, most + 1));
}

ClusterSpec any_cluster(std::size_t items) {
  ClusterSpec spec{any_in(1U, 4U), {"devices.cpu_threads=" + std::to_string(any_in(1, 3))}};
  if (const int kind = any_in(0, 3); kind == 1) {
    spec.settings.emplace_back("emulate=[{speed=3e7, count=2}, {rank=2, speed=4e6}]");
  } else if (kind == 2) {
    spec.gpus = any_in(1, 3);
    spec.eager_streams = any_in(0, 1) == 1;
    spec.settings.front() = "devices.cpu_threads=" + std::to_string(any_in(0, 1));
  }
  if (any_in(0, 3) > 0) {
    spec.settings.emplace_back("balance.policy=queue");
    spec.settings.push_back("balance.task_items=" +
                            std::to_string(any_in(items / 40 + 1, items / 2 + 1)));
  }
  spec.settings.push_back("shuffle.memory=" +
                          *rc::gen::element<std::string>("1KiB", "100KiB", "1GiB"));
  return spec;
}

/// Keys share long beginnings, and hold the bytes that sort keys escape.
Rows any_rows(std::size_t most) {
  std::mt19937 random(*rc::gen::arbitrary<std::uint32_t>());
  const std::string letters("\0\1\2a\xff", 5);
  const std::string beginning(*rc::gen::element<std::size_t>(0, 0, 7, 40), 'k');
  const auto most_letters = any_in(0U, 9U);
  Rows rows(any_in(0, 3) == 0 ? any_in<std::size_t>(0, 3) : any_in<std::size_t>(0, most));
  for (auto& [key, value] : rows) {
    key = random() % 50 == 0 ? "" : beginning;
    for (auto left = random() % (most_letters + 1); left > 0; --left)
      key += letters[random() % letters.size()];
    value = static_cast<std::int64_t>(random() % 2001) - 1000;
  }
  return rows;
}

/// What `driver` returns on a random cluster.
template <class Driver>
auto on_any_cluster(std::size_t items, Driver driver) {
  std::invoke_result_t<Driver, Cluster&> value;
  const RunResult result =
      run_locally(any_cluster(items), [&](Cluster& cluster) { value = driver(cluster); });
  RC_ASSERT(result.error == "");
  return value;
}

/// Unlike RC_ASSERT, it does not print thousands of rows.
void require(bool holds) { RC_ASSERT(holds); }

TEST(Sort, IsStableAndByBytes) {
  expect_property(runs, [] {
    const Rows rows = any_rows(6000);
    require(sorted_by_text(rows) == on_any_cluster(rows.size(), [&](Cluster& cluster) {
              return rows_of(cluster.sort(dataset_of(rows), ByText{}));
            }));
  });
}

TEST(Sort, TakesTheFieldsOfAKeyInTurnAndEitherWay) {
  expect_property(runs, [] {
    const Rows rows = any_rows(6000);
    Rows expected = rows;
    std::ranges::stable_sort(expected, [](const Row& left, const Row& right) {
      return std::tuple(right.first, left.second / 100) <
             std::tuple(left.first, right.second / 100);
    });
    require(expected == on_any_cluster(rows.size(), [&](Cluster& cluster) {
              return rows_of(cluster.sort(dataset_of(rows), [](const RowItem& row) {
                return Tuple{Descending{get<0>(row)}, get<1>(row) / 100};
              }));
            }));
  });
}

TEST(Sort, OrdersFloatsByValueWithNanLast) {
  expect_property(runs, [] {
    const double nan = std::numeric_limits<double>::quiet_NaN();
    const auto special =
        rc::gen::element(0.0, -0.0, nan, -nan, highest<double>, lowest<double>, 5e-324, -5e-324);
    const auto numbers = *rc::gen::container<std::vector<double>>(
        rc::gen::oneOf(rc::gen::arbitrary<double>(), special));
    std::vector<double> expected = numbers;
    std::ranges::stable_sort(expected, [](double left, double right) {
      return left < right || (!std::isnan(left) && std::isnan(right));
    });
    const auto found = on_any_cluster(numbers.size(), [&](Cluster& cluster) {
      const auto items = cluster.sort(numbers).collect();
      return std::vector(items.begin(), items.end());
    });
    require(
        std::ranges::equal(std::as_bytes(std::span(found)), std::as_bytes(std::span(expected))));
  });
}

struct Greatest5 {
  using Value = std::int64_t;
  using Reduce = TopK<std::int64_t, 5>;

  YOKE_HD void map(RowItem row, auto& emit) const { emit(get<1>(row)); }
};

TEST(Top, GivesTheGreatestAndOfEqualsTheEarlier) {
  expect_property(runs, [] {
    const Rows rows = any_rows(6000);
    const auto count = any_in<std::size_t>(0, any_in(0, 1) == 0 ? 10 : rows.size() + 2);
    Rows ranked = rows;
    std::ranges::stable_sort(ranked, std::greater{}, &Row::second);
    const auto [top, greatest] = on_any_cluster(rows.size(), [&](Cluster& cluster) {
      const auto by_value = [](const RowItem& row) { return get<1>(row); };
      return std::pair(rows_of(cluster.top(dataset_of(rows), count, by_value)),
                       cluster.run(Greatest5{}, dataset_of(rows)));
    });
    const auto first = [&](std::size_t most) {
      return std::span(ranked).first(std::min(most, ranked.size()));
    };
    require(std::ranges::equal(top, first(count)));
    require(std::ranges::equal(greatest, first(5), {}, {}, &Row::second));
  });
}

TEST(ReduceByKey, GivesEachKeyOnce) {
  expect_property(runs, [] {
    const Rows rows = any_rows(20'000);
    require(sums_of(rows) == on_any_cluster(rows.size(), [&](Cluster& cluster) {
              return sorted(rows_of(cluster.run(SumByKey{}, dataset_of(rows))));
            }));
  });
}

TEST(ReduceGroup, SeesAKeysValuesOnceAndInInputOrder) {
  expect_property(runs, [] {
    const Rows rows = any_rows(6000);
    require(folds_of(rows) == on_any_cluster(rows.size(), [&](Cluster& cluster) {
              return sorted(rows_of(cluster.run(FoldGroups{}, dataset_of(rows))));
            }));
  });
}

TEST(Join, PairsEqualKeysWhicheverSideIsSmall) {
  expect_property(2 * runs, [] {
    Rows left = any_rows(3000);
    Rows right = any_rows(3000);
    // Keys of few kinds would give millions of pairs.
    for (Rows* side : {&left, &right}) {
      for (auto& [key, value] : *side)
        key = key.substr(key.size() - std::min<std::size_t>(key.size(), 2)) +
              std::to_string(value / 8);
    }
    const bool keeps_unmatched = any_in(0, 1) == 1;
    require(matches_of(left, right, keeps_unmatched) ==
            on_any_cluster(std::max(left.size(), right.size()), [&](Cluster& cluster) {
              return join_on(cluster, left, right, keeps_unmatched);
            }));
  });
}

enum class Counter : std::uint8_t { negative, letters };

/// Fails the multiples of 100, with the value as the code.
struct Screen {
  using Value = RowItem;

  YOKE_HD void map(RowItem row, auto& emit) const {
    const auto& [key, value] = row;
    if (value % 100 == 0) return emit.fail(value);
    if (value < 0) emit.count(Counter::negative);
    emit.count(Counter::letters, key.size());
    emit(row);
  }
};

TEST(Pipeline, CountsAndSetsAsideEachItemOnce) {
  using Failed = std::vector<std::pair<std::uint64_t, std::int64_t>>;
  expect_property(runs, [] {
    const Rows rows = any_rows(6000);
    Rows passed;
    Failed failed;
    std::uint64_t negative = 0;
    std::uint64_t letters = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].second % 100 == 0) {
        failed.emplace_back(i, rows[i].second);
        continue;
      }
      passed.push_back(rows[i]);
      negative += rows[i].second < 0 ? 1U : 0U;
      letters += rows[i].first.size();
    }
    require(
        std::tuple(sums_of(folds_of(passed)), negative, letters, failed) ==
        on_any_cluster(rows.size(), [&](Cluster& cluster) {
          const auto screened =
              cluster.with({.max_failed_items = failed.size()}).submit(Screen{}, dataset_of(rows));
          const auto sums = cluster.run(SumByKey{}, cluster.run(FoldGroups{}, screened.wait()));
          Failed listed;
          for (const FailedItem& item : cluster.failed_items())
            listed.emplace_back(item.position.index, item.code);
          return std::tuple(rows_of(cluster.sort(sums, ByText{})),
                            screened.counter(Counter::negative), screened.counter(Counter::letters),
                            listed);
        }));
  });
}

}  // namespace
}  // namespace yoke::test
