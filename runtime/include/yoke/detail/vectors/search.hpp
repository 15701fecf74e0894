#pragma once

// Finds the row of an index that is nearest to a point of the same size.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include <yoke/detail/job/limbs.hpp>
#include <yoke/detail/vectors/row_index.hpp>

namespace yoke::detail {

/// For as many points, one after another, as `found` has room for.
void search_on_cpu(RowIndex index, const float* points, std::span<std::uint32_t> found);
void search_on_cpu(RowIndex index, const double* points, std::span<std::uint32_t> found);

/// A point that is shrunk as it is read, since a GPU's thread has no room for a copy.
template <Real T>
struct ShrunkPoint {
  Span<T> point;
  const T* origin;
  T scale;

  YOKE_HD float operator[](std::size_t column) const {
    return static_cast<float>((point[column] - origin[column]) * scale);
  }
};

/// Measures the rows that do not score above `limit`.
template <Real T>
YOKE_HD std::uint32_t settle_close_call(RowIndex index, const ShrunkPoint<T>& shrunk, float limit) {
  constexpr std::uint32_t width = RowIndex::group_rows;
  NearestSoFar best;
  YOKE_DO_NOT_UNROLL
  for (std::uint32_t row = 0; row < index.head().rows; ++row) {
    const float* const lines = index.group(row / width) + row % width;
    float score = lines[RowIndex::score_line * width];
    YOKE_DO_NOT_UNROLL
    for (std::size_t column = 0; column < shrunk.point.size(); ++column)
      score =
          std::fma(-shrunk[column], lines[(RowIndex::first_column_line + column) * width], score);
    if (!(score > limit)) best.measure(row, shrunk.point, index.row(row));
  }
  return best.row;
}

/// For GPUs. A thread keeps the scores of one group in registers, and all the threads of a warp
/// load the same line of the index.
template <Real T>
YOKE_HD std::uint32_t search_in_one_thread(RowIndex index, Span<T> point) {
  constexpr std::uint32_t width = RowIndex::group_rows;
  constexpr std::uint32_t loads = width / 4;
  const ShrunkPoint<T> shrunk{point, index.origin<T>(), static_cast<T>(index.head().scale)};
  float norm = 0;
  YOKE_DO_NOT_UNROLL
  for (std::size_t column = 0; column < point.size(); ++column)
    norm = std::fma(shrunk[column], shrunk[column], norm);
  const bool is_screened = index.screens<T>() && norm < RowIndex::most_point_norm;

  float best_score = highest<float>;
  float second_score = highest<float>;
  std::uint32_t best = 0;
  YOKE_DO_NOT_UNROLL
  for (std::uint32_t group = 0; is_screened && group < index.groups(); ++group) {
    const auto* line =
        reinterpret_cast<const FourFloats*>(index.group(group)) + RowIndex::score_line * loads;
    FourFloats scores[loads];
    for (std::uint32_t load = 0; load < loads; ++load) scores[load] = line[load];
    YOKE_UNROLL_TWICE
    for (std::size_t column = 0; column < point.size(); ++column) {
      const float negated = -shrunk[column];
      line += loads;
      for (std::uint32_t load = 0; load < loads; ++load) {
        const FourFloats values = line[load];
        for (std::uint32_t i = 0; i < 4; ++i)
          scores[load].of[i] = std::fma(negated, values.of[i], scores[load].of[i]);
      }
    }
    for (std::uint32_t i = 0; i < width; ++i) {
      const float score = scores[i / 4].of[i % 4];
      second_score = std::fmin(second_score, std::fmax(score, best_score));
      best = score < best_score ? group * width + i : best;
      best_score = std::fmin(best_score, score);
    }
  }
  const float limit = is_screened ? index.limit(norm, best, best_score) : highest<float>;
  return second_score > limit ? best : settle_close_call(index, shrunk, limit);
}

}  // namespace yoke::detail
