// Sorts, joins and reductions of jobs' results, which a GPU keeps.

#include <algorithm>
#include <map>
#include <tuple>

#include "forms/checks.hpp"

namespace yoke::test {
namespace {

#if defined(YOKE_CUDA_ON_HOST)
constexpr std::uint64_t row_count = 3000;
#else
/// More than a GPU with 2 MiB takes at once.
constexpr std::uint64_t row_count = 40'000;
#endif

using NamedRow = Tuple<Text, std::uint64_t>;
using OwnedRow = std::pair<std::string, std::uint64_t>;

/// Names of 0 to 19 letters, many of which agree in their first eight.
struct MakeNamedRows {
  using Value = NamedRow;

  std::uint32_t names;

  YOKE_HD Text name_of(std::uint64_t item, char* letters) const {
    std::uint32_t number = scramble(item) % names;
    std::size_t size = 0;
    for (const std::size_t padding = number % 13; size < padding;) letters[size++] = '\xe9';
    for (; number > 0; number /= 7) letters[size++] = static_cast<char>(number % 7);
    return {letters, size};
  }

  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    char letters[20];
    emit(Value(name_of(item, letters), item));
  }

  std::vector<OwnedRow> on_host(std::uint64_t count) const {
    std::vector<OwnedRow> rows;
    rows.reserve(count);
    char letters[20];
    for (std::uint64_t item = 0; item < count; ++item)
      rows.push_back(owned({name_of(item, letters), item}));
    return rows;
  }

  static OwnedRow owned(const Value& row) {
    return {std::string(get<0>(row).data(), get<0>(row).size()), get<1>(row)};
  }
};

std::vector<OwnedRow> rows_of(const Dataset<NamedRow>& data) {
  std::vector<OwnedRow> rows;
  for (const NamedRow& row : data.collect()) rows.push_back(MakeNamedRows::owned(row));
  return rows;
}

struct ByName {
  static constexpr bool on_gpu = true;

  YOKE_HD Text operator()(const NamedRow& row) const { return get<0>(row); }
};

/// Keys repeat, and half of them differ only in their highest bytes.
struct ByScatteredNumber {
  static constexpr bool on_gpu = true;

  YOKE_HD static std::uint64_t key_of(std::uint64_t number) {
    return std::uint64_t{scramble(number) % 6000} << (number % 2 * 48);
  }
  YOKE_HD std::uint64_t operator()(const NamedRow& row) const { return key_of(get<1>(row)); }
};

struct AddByName {
  using Key = Text;
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(NamedRow row, auto& emit) const { emit(get<0>(row), get<1>(row)); }
};

void check_sorts(const Cluster& cluster) {
  const MakeNamedRows make{9000};
  const auto rows = cluster.run(make, range(row_count));
  std::vector<OwnedRow> expected = make.on_host(row_count);
  std::ranges::stable_sort(expected, {}, &OwnedRow::first);
  const auto by_name = cluster.sort(rows, ByName{});
  expect(rows_of(by_name) == expected, "order by name");

  std::ranges::stable_sort(expected, std::greater{}, [](const OwnedRow& row) {
    return ByScatteredNumber::key_of(row.second);
  });
  expected.resize(row_count / 2);
  expect(rows_of(cluster.top(by_name, row_count / 2, ByScatteredNumber{})) == expected, "top");
}

void check_reduced_keys(const Cluster& cluster) {
  const MakeNamedRows make{30'000};
  std::map<std::string, std::uint64_t> sums;
  for (const auto& [name, number] : make.on_host(row_count)) sums[name] += number;
  std::vector<OwnedRow> found =
      rows_of(cluster.run(AddByName{}, cluster.run(make, range(row_count))));
  std::ranges::sort(found);
  expect(found == std::vector<OwnedRow>(sums.begin(), sums.end()), "sums");
}

void check_left_join(const Cluster& cluster) {
  using Joined = std::tuple<std::string, std::uint64_t, std::uint64_t, bool>;
  const MakeNamedRows left{30'000};
  const MakeNamedRows right{20'000};
  const std::vector<OwnedRow> right_rows = right.on_host(row_count);
  const std::multimap<std::string, std::uint64_t> by_name(right_rows.begin(), right_rows.end());
  std::vector<Joined> expected;
  for (const auto& [name, number] : left.on_host(row_count)) {
    const auto [first, last] = by_name.equal_range(name);
    for (auto match = first; match != last; ++match)
      expected.emplace_back(name, number, match->second, true);
    if (first == last) expected.emplace_back(name, number, 0, false);
  }
  const auto joined =
      cluster.left_join(cluster.run(left, range(row_count)), cluster.run(right, range(row_count)));
  std::vector<Joined> found;
  for (const auto& [name, number, match, is_matched] : joined.collect())
    found.emplace_back(std::string(name.data(), name.size()), number, match, is_matched);
  std::ranges::sort(expected);
  std::ranges::sort(found);
  expect(found == expected, "pairs");
}

}  // namespace

std::vector<FormCheck> operator_checks() {
  return {{"operators: sort", check_sorts},
          {"operators: reduce", check_reduced_keys},
          {"operators: join", check_left_join}};
}

}  // namespace yoke::test
