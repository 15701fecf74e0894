#pragma once

// Euclidean distances for knn: quick bounds in float rule out nearly every pair, and
// double precision decides among the rest.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <type_traits>
#include <vector>

#include <yoke/yoke.hpp>

inline constexpr float float_infinity = yoke::highest<float>;

/// Bounds yoke::squared_distance() with float arithmetic. For rows `a` and `b` that went through
/// `shrink`, and their squared norms `aa` and `bb`, let
///
///     low = half_norm(aa) + half_norm(bb) - a.b
///
/// Then `low <= half_of(squared_distance) <= low + slack(aa, bb)`, with the sums taken in any
/// order, fused or not. Where float overflows, `low` is minus infinity or a NaN, or the slack is
/// not finite. So rule a pair out only if a comparison is true.
///
/// Why: with n columns and u = 2^-24, shrinking and summing cost each of aa, bb and a.b about
/// (n + 2) u (aa + bb) at most, however much they then cancel. The tolerance is twice what these
/// and the last few roundings can add up to, and `tiny` covers underflow.
template <class Real>
struct Screen {
  static constexpr float tiny = 0x1p-90F;

  /// A power of two.
  Real scale;
  float tolerance;

  YOKE_HD float shrink(Real value, Real origin) const {
    return static_cast<float>((value - origin) * scale);
  }
  YOKE_HD float half_norm(float norm) const {
    return norm < float_infinity ? norm / 2 - tolerance * (norm + tiny) : -float_infinity;
  }
  YOKE_HD float slack(float norm, float other_norm) const {
    return 2 * tolerance * (norm + other_norm + 2 * tiny);
  }
  YOKE_HD float half_of(double squared) const {
    return static_cast<float>(squared * scale * scale / 2);
  }
};

/// A screen that is tight near some finite rows, and those rows as it shrinks them.
template <class Real>
struct ScreenedRows {
  Screen<Real> screen{};
  /// The median of each column, which an outlier does not drag away from the other rows.
  std::vector<Real> origin;
  std::vector<float> values;
  std::vector<float> norms;

  ScreenedRows(const std::vector<double>& rows, std::size_t columns)
      : origin(columns), values(rows.size()), norms(rows.size() / columns) {
    double spread = 0;
    std::vector<double> sorted(norms.size());
    const auto middle = sorted.begin() + std::ssize(sorted) / 2;
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t i = 0; i < sorted.size(); ++i) sorted[i] = rows[i * columns + column];
      std::nth_element(sorted.begin(), middle, sorted.end());
      origin[column] = static_cast<Real>(*middle);
      for (const double value : sorted) spread = std::max(spread, std::abs(value - origin[column]));
    }

    // Within these limits, whatever leaves the range of a double has also left that of a float.
    constexpr int limit = std::is_same_v<Real, float> ? 126 : 400;
    const int exponent = spread > 0 ? std::clamp(std::ilogb(spread), -limit, limit) : 0;
    screen.scale = std::ldexp(Real{1}, -exponent);
    const bool fits_floats = spread * screen.scale < 0x1p20 && columns < std::size_t{1} << 20;
    screen.tolerance = fits_floats ? static_cast<float>(columns + 8) * 0x1p-23F : float_infinity;

    for (std::size_t i = 0; i < rows.size(); ++i) {
      values[i] = static_cast<float>((rows[i] - origin[i % columns]) * screen.scale);
      norms[i / columns] += values[i] * values[i];
    }
  }
};
