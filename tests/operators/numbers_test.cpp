// Random, and the search for the nearest row on a CPU.

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <yoke/yoke.hpp>

namespace yoke::test {
namespace {

/// From Random123 1.14, with the draw's number and the item as the counter, and the seed as the
/// key.
TEST(Random, GivesTheBitsOfPhilox) {
  const auto first_four = [](Random random) {
    return std::vector{random.bits(), random.bits(), random.bits(), random.bits()};
  };
  EXPECT_THAT(first_four({0, 0}), testing::ElementsAre(0xe169c58d6627e8d5, 0x9b00dbd8bc57ac4c,
                                                       0x5cb200dbf8e4cca4, 0x097eff67b1a574eb));
  EXPECT_THAT(first_four({0xfedcba9876543210, 0x0123456789abcdef}),
              testing::ElementsAre(0x571d32a4f6f4e477, 0xee9960058e30437e, 0x277d72b929471aa5,
                                   0xf92db4ee2953957a));
}

TEST(Random, NormalDrawsAreThePolarMethodsWithTheLibrarysLog) {
  for (std::uint64_t item = 0; item < 20'000; ++item) {
    Random uniforms(1, item);
    double x = 0;
    double y = 0;
    double square = 1;
    while (square >= 1) {
      x = 2 * uniforms.uniform() - 1;
      y = 2 * uniforms.uniform() - 1;
      square = std::fma(x, x, y * y);
    }
    const double stretch = std::sqrt(-2 * std::log(square) / square);
    Random normals(1, item);
    ASSERT_NEAR(normals.normal(), x * stretch, 4e-15);
    ASSERT_NEAR(normals.normal(5, 2), 5 + 2 * y * stretch, 1e-14);
  }
}

/// The bound is Kolmogorov's for one chance in a thousand.
TEST(Random, FirstDrawsOfNeighbouringItemsAreNormal) {
  std::vector<double> draws(50'000);
  for (std::size_t item = 0; item < draws.size(); ++item) draws[item] = Random(3, item).normal();
  std::ranges::sort(draws);
  const auto count = static_cast<double>(draws.size());
  for (double rank = 0; const double draw : draws)
    ASSERT_NEAR(std::erfc(-draw / std::sqrt(2.0)) / 2, ++rank / count, 1.95 / std::sqrt(count));
}

template <class T>
std::uint32_t nearest_by_plain_loop(const T* point, const std::vector<double>& rows,
                                    std::size_t columns) {
  std::vector<long double> distances(rows.size() / columns);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const long double step = static_cast<long double>(point[i % columns]) - rows[i];
    distances[i / columns] += step * step;
  }
  std::ranges::replace_if(
      distances, [](long double it) { return std::isnan(it); }, highest<long double>);
  return static_cast<std::uint32_t>(std::ranges::min_element(distances) - distances.begin());
}

template <class T>
void expect_nearest(const std::vector<T>& points, const std::vector<double>& rows,
                    std::size_t columns) {
  const auto index = index_rows(rows, columns);
  const detail::ColumnView column{std::as_bytes(std::span(points)).data(), nullptr,
                                  columns * sizeof(T)};
  const yoke::Rows<Span<T>> batch({&column, points.size() / columns});
  std::vector<std::uint32_t> found(batch.size());
  nearest(batch, IndexedRows(index), found);
  for (std::size_t p = 0; p < batch.size(); ++p) {
    const std::uint32_t expected = nearest_by_plain_loop(batch[p].data(), rows, columns);
    ASSERT_EQ(found[p], expected) << "point " << p << " of " << columns << " columns";
    ASSERT_EQ(nearest(batch[p], IndexedRows(index)), expected) << "point " << p;
  }
}

/// Each row has a twin, which a float cannot tell from it. The sizes leave part of a tile, a panel
/// and a vector.
template <class T>
void expect_nearest_among_twins(double offset, double scale) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (const auto& [row_count, columns] :
       {std::pair<std::size_t, std::size_t>(2, 1), {16, 16}, {150, 5}, {70, 37}}) {
    std::vector<double> rows(row_count * columns);
    const std::size_t half = rows.size() / 2;
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = i < half ? offset + scale * normal(random)
                         : rows[i - half] + scale * 1e-8 * normal(random);
    std::vector<T> points(103 * columns);
    for (T& value : points) value = static_cast<T>(offset + scale * normal(random));
    expect_nearest(points, rows, columns);
  }
}

TEST(Nearest, ChoosesAsDoublePrecisionWouldAtAnyScale) {
  for (const auto& [offset, scale] :
       {std::pair(0.0, 1.0), {1e6, 1}, {0, 1e-30}, {0, 1e30}, {1, 1e-7}}) {
    expect_nearest_among_twins<float>(offset, scale);
    expect_nearest_among_twins<double>(offset, scale);
  }
  expect_nearest_among_twins<double>(0, 1e-140);
  expect_nearest_among_twins<double>(1e150, 1e145);
}

TEST(Nearest, PassesOverWhatIsNotFinite) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> points{0.9F, nan, highest<float>, -1e12F, 5};
  expect_nearest(points, {3, 1, -2}, 1);
  expect_nearest(points, {nan, 3, highest<double>, 1}, 1);
}

TEST(Nearest, RefusesAnIndexWithNoWholeRows) {
  EXPECT_THAT([] { index_rows(std::vector<double>(7), 2); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("7 values for 2 columns")));
  EXPECT_THROW(index_rows(std::vector<double>(), 2), Error);
}

}  // namespace
}  // namespace yoke::test
