// Scores points against an index as a matrix product would, and keeps only the two best scores in
// each lane. Highway compiles this file once for each instruction set, and picks one at run time.

#include <algorithm>
#include <cstdint>
#include <span>

#include <yoke/detail/data/buffer.hpp>
#include <yoke/detail/vectors/search.hpp>

// The first two have no fused multiply-add to gain, and the others' vectors have no fixed size.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vectors/search.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace yoke::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::uint32_t width = RowIndex::group_rows;
using Floats = hn::CappedTag<float, width>;
using Numbers = hn::RebindToUnsigned<Floats>;
constexpr std::uint32_t lanes = hn::MaxLanes(Floats());

/// The scores of a tile of points for a panel of rows fill the registers, of which AVX-512 has 32.
constexpr std::size_t tile_points = 6;
constexpr std::uint32_t panel_vectors = lanes == 16 ? 4 : 2;
/// That many points pass over a panel while it is in the cache.
constexpr std::size_t block_points = 16 * tile_points;

/// For one point. Lane `i` covers the rows whose number leaves `i` when divided by `lanes`.
struct alignas(64) Ranking {
  float best_scores[lanes];
  float second_scores[lanes];
  std::uint32_t best_rows[lanes];
};

/// Returns the squared norm.
template <class T>
HWY_INLINE float shrink(const T* HWY_RESTRICT point, const T* HWY_RESTRICT origin, T scale,
                        std::size_t columns, float* HWY_RESTRICT shrunk) {
  const Floats floats;
  auto squares = hn::Zero(floats);
  std::size_t column = 0;
  for (; column + lanes <= columns; column += lanes) {
    for (std::size_t i = column; i < column + lanes; ++i)
      shrunk[i] = static_cast<float>((point[i] - origin[i]) * scale);
    const auto values = hn::LoadU(floats, shrunk + column);
    squares = hn::MulAdd(values, values, squares);
  }
  float norm = hn::GetLane(hn::SumOfLanes(floats, squares));
  for (; column < columns; ++column) {
    shrunk[column] = static_cast<float>((point[column] - origin[column]) * scale);
    norm += shrunk[column] * shrunk[column];
  }
  return norm;
}

/// Ranks `Vectors * lanes` rows from `first_row` on, for `Points` points.
template <std::size_t Points, std::uint32_t Vectors>
HWY_INLINE void rank_panel(RowIndex index, std::uint32_t first_row, const float* shrunk,
                           Ranking* rankings) {
  const Floats floats;
  const Numbers numbers;
  const std::size_t columns = index.head().columns;
  const float* lines[Vectors];
  hn::Vec<Floats> scores[Points][Vectors];
#pragma GCC unroll 8
  for (std::uint32_t v = 0; v < Vectors; ++v) {
    const std::uint32_t row = first_row + v * lanes;
    lines[v] = index.group(row / width) + row % width;
#pragma GCC unroll 6
    for (std::size_t p = 0; p < Points; ++p)
      scores[p][v] = hn::LoadU(floats, lines[v] + RowIndex::score_line * width);
  }

  for (std::size_t column = 0; column < columns; ++column) {
    hn::Vec<Floats> values[Vectors];
#pragma GCC unroll 8
    for (std::uint32_t v = 0; v < Vectors; ++v)
      values[v] = hn::LoadU(floats, lines[v] + (RowIndex::first_column_line + column) * width);
#pragma GCC unroll 6
    for (std::size_t p = 0; p < Points; ++p) {
      const auto coordinate = hn::Set(floats, shrunk[p * columns + column]);
#pragma GCC unroll 8
      for (std::uint32_t v = 0; v < Vectors; ++v)
        scores[p][v] = hn::NegMulAdd(coordinate, values[v], scores[p][v]);
    }
  }

  const auto infinite = hn::Set(floats, highest<float>);
#pragma GCC unroll 6
  for (std::size_t p = 0; p < Points; ++p) {
    Ranking& ranking = rankings[p];
    auto best = first_row == 0 ? infinite : hn::Load(floats, ranking.best_scores);
    auto second = first_row == 0 ? infinite : hn::Load(floats, ranking.second_scores);
    auto rows = first_row == 0 ? hn::Zero(numbers) : hn::Load(numbers, ranking.best_rows);
#pragma GCC unroll 8
    for (std::uint32_t v = 0; v < Vectors; ++v) {
      const auto is_better = hn::RebindMask(numbers, hn::Lt(scores[p][v], best));
      rows = hn::IfThenElse(is_better, hn::Set(numbers, first_row + v * lanes), rows);
      second = hn::Min(second, hn::Max(scores[p][v], best));
      best = hn::Min(best, scores[p][v]);
    }
    hn::Store(best, floats, ranking.best_scores);
    hn::Store(second, floats, ranking.second_scores);
    hn::Store(rows, numbers, ranking.best_rows);
  }
}

template <std::uint32_t Vectors>
HWY_NOINLINE void rank_block(RowIndex index, std::uint32_t first_row, const float* shrunk,
                             std::span<Ranking> rankings) {
  const std::size_t columns = index.head().columns;
  std::size_t p = 0;
  for (; p + tile_points <= rankings.size(); p += tile_points)
    rank_panel<tile_points, Vectors>(index, first_row, shrunk + p * columns, &rankings[p]);
  for (; p < rankings.size(); ++p)
    rank_panel<1, Vectors>(index, first_row, shrunk + p * columns, &rankings[p]);
}

/// Measures the rows that may not score above `limit`, or with no `ranking` all rows.
template <class T>
HWY_NOINLINE HWY_FLATTEN std::uint32_t measure_candidates(RowIndex index, Span<T> point,
                                                          const Ranking* ranking, float limit) {
  NearestSoFar best;
  for (std::uint32_t lane = 0; lane < lanes; ++lane) {
    if (ranking == nullptr || ranking->second_scores[lane] <= limit) {
      for (std::uint32_t row = lane; row < index.head().rows; row += lanes)
        best.measure(row, point, index.row(row));
    } else if (ranking->best_scores[lane] <= limit) {
      const std::uint32_t row = ranking->best_rows[lane] + lane;
      best.measure(row, point, index.row(row));
    }
  }
  return best.row;
}

template <class T>
HWY_INLINE std::uint32_t decide(RowIndex index, Span<T> point, float norm, const Ranking& ranking) {
  if (!(norm < RowIndex::most_point_norm)) return measure_candidates(index, point, nullptr, 0);
  const Floats floats;
  const auto scores = hn::Load(floats, ranking.best_scores);
  const auto least = hn::MinOfLanes(floats, scores);
  const auto lane = static_cast<std::uint32_t>(hn::FindFirstTrue(floats, hn::Eq(scores, least)));
  const std::uint32_t row = ranking.best_rows[lane] + lane;
  const float limit = index.limit(norm, row, hn::GetLane(least));
  const bool is_clear = hn::CountTrue(floats, hn::Le(scores, hn::Set(floats, limit))) == 1 &&
                        ranking.second_scores[lane] > limit;
  return is_clear ? row : measure_candidates(index, point, &ranking, limit);
}

/// One point has no others to hide the latency of its sums, so it takes wider panels.
template <class T>
HWY_INLINE std::uint32_t search_one(RowIndex index, Span<T> point, float* shrunk) {
  const float norm = shrink(point.data(), index.origin<T>(), static_cast<T>(index.head().scale),
                            point.size(), shrunk);
  const std::uint32_t end_row = (index.head().rows + lanes - 1) / lanes * lanes;
  Ranking ranking;
  std::uint32_t row = 0;
  for (; row + 8 * lanes <= end_row; row += 8 * lanes)
    rank_panel<1, 8>(index, row, shrunk, &ranking);
  for (; row + 4 * lanes <= end_row; row += 4 * lanes)
    rank_panel<1, 4>(index, row, shrunk, &ranking);
  for (; row < end_row; row += lanes) rank_panel<1, 1>(index, row, shrunk, &ranking);
  return decide(index, point, norm, ranking);
}

template <class T>
HWY_INLINE void search(RowIndex index, const T* points, std::span<std::uint32_t> found,
                       Buffer& scratch) {
  const std::size_t columns = index.head().columns;
  if (!index.screens<T>()) {
    for (std::size_t p = 0; p < found.size(); ++p)
      found[p] = measure_candidates<T>(index, {points + p * columns, columns}, nullptr, 0);
    return;
  }
  scratch.clear();
  scratch.reserve(std::min(found.size(), block_points) * columns * sizeof(float));
  auto* const shrunk = scratch.as<float>();
  if (found.size() == 1) {
    found[0] = search_one<T>(index, {points, columns}, shrunk);
    return;
  }
  const T* const origin = index.origin<T>();
  const auto scale = static_cast<T>(index.head().scale);
  const std::uint32_t end_row = (index.head().rows + lanes - 1) / lanes * lanes;

  Ranking rankings[block_points];
  float norms[block_points];
  for (std::size_t first = 0; first < found.size(); first += block_points) {
    const std::span block(rankings, std::min(block_points, found.size() - first));
    const T* const values = points + first * columns;
    for (std::size_t p = 0; p < block.size(); ++p)
      norms[p] = shrink(values + p * columns, origin, scale, columns, shrunk + p * columns);
    std::uint32_t row = 0;
    for (; row + panel_vectors * lanes <= end_row; row += panel_vectors * lanes)
      rank_block<panel_vectors>(index, row, shrunk, block);
    for (; row < end_row; row += lanes) rank_block<1>(index, row, shrunk, block);
    for (std::size_t p = 0; p < block.size(); ++p) {
      __builtin_prefetch(points + std::min(first + block_points + p, found.size() - 1) * columns);
      found[first + p] = decide<T>(index, {values + p * columns, columns}, norms[p], block[p]);
    }
  }
}

void search_floats(RowIndex index, const float* points, std::span<std::uint32_t> found,
                   Buffer& scratch) {
  search(index, points, found, scratch);
}
void search_doubles(RowIndex index, const double* points, std::span<std::uint32_t> found,
                    Buffer& scratch) {
  search(index, points, found, scratch);
}

}  // namespace yoke::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace yoke::detail {

HWY_EXPORT(search_floats);
HWY_EXPORT(search_doubles);

namespace {

/// Kept, since a `map` searches for one point at a time.
Buffer& shrunk_points() {
  thread_local Buffer memory;
  return memory;
}

}  // namespace

void search_on_cpu(RowIndex index, const float* points, std::span<std::uint32_t> found) {
  HWY_DYNAMIC_DISPATCH(search_floats)(index, points, found, shrunk_points());
}
void search_on_cpu(RowIndex index, const double* points, std::span<std::uint32_t> found) {
  HWY_DYNAMIC_DISPATCH(search_doubles)(index, points, found, shrunk_points());
}

}  // namespace yoke::detail
#endif
