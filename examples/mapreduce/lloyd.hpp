#pragma once

// Lloyd's algorithm for k-means, in double precision.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include <yoke/yoke.hpp>

#include "distance.hpp"
#include "nearest_centre.hpp"
#include "options.hpp"

/// Adds each point to the row of its nearest centre: its coordinates, and then a count.
template <class Real, class Adder>
struct LloydPass {
  using Value = double;
  using Reduce = Adder;
  using Point = yoke::Span<Real>;

  std::uint32_t k;
  std::uint64_t columns;
  Screen<Real> screen;

  std::uint64_t key_count() const { return k; }
  std::uint64_t row_width() const { return columns + 1; }

  /// For GPUs: a thread has one point, and the scores of sixteen centres in registers.
  YOKE_HD void map(Point point, auto& emit, Point origin, yoke::Span<GroupValues> table,
                   yoke::Span<double> centres) const {
    const NearestCentre<Real> nearest{k, screen, origin, table, centres};
    const auto ranking =
        nearest.template rank<1, most_groups>([&](std::size_t, std::size_t column) {
          return screen.shrink(point[column], origin[column]);
        });
    const auto row = emit.row(nearest.decide(point.data(), ranking, 0));
    row.add(point);
    row.add(columns, 1);
  }

  /// For CPUs: a tile of points against one group fills the registers of AVX2.
  void map_batch(yoke::CpuBatch<Point>& batch, auto& emit, Point origin,
                 yoke::Span<GroupValues> table, yoke::Span<double> centres) const {
    const NearestCentre<Real> nearest{k, screen, origin, table, centres};
    const Point points = batch.items().flat();
    const Tile tile{zeros<float>(batch, Tile::points * columns)};
    auto* rows = zeros<double>(batch, k * row_width());

    for (std::size_t first = 0; first < batch.size(); first += Tile::points) {
      const std::size_t count = std::min(Tile::points, batch.size() - first);
      for (std::size_t column = 0; column < columns; ++column) {
        const std::size_t ahead = (first + 2 * Tile::points) * columns + column * Tile::points;
        if (ahead < points.size()) __builtin_prefetch(&points[ahead]);
        for (std::size_t p = 0; p < count; ++p) {
          tile(p, column) = screen.shrink(points[(first + p) * columns + column], origin[column]);
        }
      }
      const auto ranking = nearest.template rank<Tile::points, 1>(tile);
      for (std::size_t p = 0; p < count; ++p) {
        const Real* point = &points[(first + p) * columns];
        const std::uint32_t centre = nearest.decide(point, ranking, p);
        double* row = rows + centre * row_width();
        if constexpr (std::is_same_v<Adder, yoke::ExactSum>) {
          emit.row(centre).add(Point(point, columns));  // A batch's own sums would be rounded.
        } else {
          for (std::size_t column = 0; column < columns; ++column) row[column] += point[column];
        }
        row[columns] += 1;
      }
    }
    for (std::size_t centre = 0; centre < k; ++centre) {
      emit.row(centre).add(yoke::Span<double>(rows + centre * row_width(), row_width()));
    }
  }

  template <class T>
  static T* zeros(yoke::CpuBatch<Point>& batch, std::size_t count) {
    const auto scratch = batch.template scratch<T>(count);
    std::ranges::fill(scratch, T{});
    return scratch.data();
  }
};

[[noreturn]] inline void too_few(const PointsOptions& options, std::uint64_t rows,
                                 std::uint64_t columns, std::uint32_t k) {
  throw yoke::InputError("'" + options.file + "' has " + std::to_string(rows) + " rows of " +
                         std::to_string(columns) + " numbers, which is too few for --k " +
                         std::to_string(k));
}

/// Calls `use(points, columns)` with the file's rows, cached, as Spans of float or double.
void with_points(const yoke::Cluster& cluster, PointsOptions& options, std::uint32_t k, auto use) {
  if (options.is_csv) {
    auto& columns = options.columns;
    if (columns.empty()) columns = yoke::csv_columns(options.file, options.csv);
    return use(cluster.cache(yoke::csv_rows<double>(options.file, columns, options.csv)),
               columns.size());
  }
  const yoke::NpyInfo info = yoke::npy_info(options.file);
  if (info.rows < k || info.columns == 0) too_few(options, info.rows, info.columns, k);
  // Floats stay floats until they reach the device, which halves what is copied.
  if (info.type == yoke::NumberType::float32) {
    use(cluster.cache(yoke::npy<float>(options.file)), info.columns);
  } else {
    use(cluster.cache(yoke::npy<double>(options.file)), info.columns);
  }
}

/// The centres of one clustering, which start as the first `k` points.
template <class Real>
class Centres {
 public:
  using Points = yoke::Dataset<yoke::Span<Real>>;

  Centres(const PointsOptions& options, const Points& points, std::size_t columns, std::uint32_t k)
      : options_(&options), points_(points), columns_(columns), k_(k) {
    std::size_t centre = 0;
    for (const yoke::Span<Real> point : points.collect()) {
      values_.resize(values_.size() + columns);
      move(centre, point, 1);
      if (++centre == k) return;
    }
    too_few(options, centre, columns, k);
  }

  std::uint32_t k() const { return k_; }
  /// Row by row.
  const std::vector<double>& values() const { return values_; }

  template <class Adder = yoke::Sum>
  auto submit_pass(const yoke::Cluster& cluster) const {
    const ScreenedRows<Real> screened(values_, columns_);
    return cluster.submit(LloydPass<Real, Adder>{k_, columns_, screened.screen}, points_,
                          screened.origin, group_centres(screened), values_);
  }

  /// Takes the result of a pass.
  void update(const yoke::Dataset<yoke::Span<double>>& rows) {
    std::size_t centre = 0;
    for (const yoke::Span<double> row : rows.collect()) {
      if (row[columns_] > 0) move(centre, row, row[columns_]);
      ++centre;
    }
  }

 private:
  void move(std::size_t centre, auto sums, double count) {
    for (std::size_t column = 0; column < columns_; ++column) {
      if (!std::isfinite(sums[column])) {
        throw yoke::InputError(
            "'" + options_->file + "' has a NaN or an infinity in column " +
            (options_->is_csv ? "'" + options_->columns[column] + "'" : std::to_string(column)));
      }
      values_[centre * columns_ + column] = sums[column] / count;
    }
  }

  const PointsOptions* options_;
  Points points_;
  std::size_t columns_;
  std::uint32_t k_;
  std::vector<double> values_;
};
