#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <yoke/api/reducers.hpp>
#include <yoke/api/span.hpp>

namespace yoke::detail {

template <class T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= sizeof(double);

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Products {
  YOKE_HD static double add(double sum, double a, double b) { return std::fma(a, b, sum); }
};
struct SquaredDifferences {
  YOKE_HD static double add(double sum, double a, double b) { return std::fma(a - b, a - b, sum); }
};

/// There are eight running sums, for a CPU's vectors. Each step names its `fma`, so no compiler
/// has anything left to fuse.
template <class Terms, Number A, Number B>
YOKE_HD inline double sum_of_products(Span<A> a, Span<B> b) {
  constexpr std::size_t lanes = 8;
  if (a.size() != b.size()) return not_a_number;
  const auto add = [&](double sum, std::size_t i) {
    return Terms::add(sum, static_cast<double>(a[i]), static_cast<double>(b[i]));
  };
  double sum = 0;
  std::size_t first = 0;
  if (a.size() >= lanes) {
    double sums[lanes] = {};
    YOKE_DO_NOT_UNROLL
    for (; first + lanes <= a.size(); first += lanes) {
      for (std::size_t lane = 0; lane < lanes; ++lane) sums[lane] = add(sums[lane], first + lane);
    }
    sum = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  }
  YOKE_DO_NOT_UNROLL
  for (; first < a.size(); ++first) sum = add(sum, first);
  return sum;
}

/// The least distance among the rows that it has measured, in any order.
struct NearestSoFar {
  std::uint32_t row = 0;
  double distance = highest<double>;

  template <Number A, Number B>
  YOKE_HD void measure(std::uint32_t other, Span<A> point, Span<B> values) {
    const double found = sum_of_products<SquaredDifferences>(point, values);
    if (found < distance || (found == distance && other < row)) {
      row = other;
      distance = found;
    }
  }
};

}  // namespace yoke::detail
