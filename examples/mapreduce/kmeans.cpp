// kmeans FILE --k K --iterations N [--columns A,B] [--exact]: Lloyd's algorithm in double
// precision, from the first K rows of a .npy or CSV file.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <type_traits>
#include <vector>

#include <yoke/yoke.hpp>

#include "distance.hpp"
#include "nearest_centre.hpp"
#include "options.hpp"

namespace {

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

[[noreturn]] void too_few(const KmeansOptions& options, std::uint64_t rows, std::uint64_t columns) {
  throw yoke::InputError("'" + options.file + "' has " + std::to_string(rows) + " rows of " +
                         std::to_string(columns) + " numbers, which is too few for --k " +
                         std::to_string(options.k));
}

template <class Real>
void cluster_points(const yoke::Cluster& cluster, const KmeansOptions& options,
                    const yoke::Dataset<yoke::Span<Real>>& input, std::size_t columns) {
  const auto points = cluster.cache(input);
  std::vector<double> centres;
  const auto move_centre = [&](std::size_t centre, auto sums, double count) {
    for (std::size_t column = 0; column < columns; ++column) {
      if (!std::isfinite(sums[column])) {
        throw yoke::InputError(
            "'" + options.file + "' has a NaN or an infinity in column " +
            (options.is_csv ? "'" + options.columns[column] + "'" : std::to_string(column)));
      }
      centres[centre * columns + column] = sums[column] / count;
    }
  };

  std::size_t centre = 0;
  for (const yoke::Span<Real> point : points.collect()) {
    centres.resize(centres.size() + columns);
    move_centre(centre, point, 1);
    if (++centre == options.k) break;
  }
  if (centre < options.k) too_few(options, centre, columns);
  for (std::uint32_t pass = 0; pass < options.iterations; ++pass) {
    const ScreenedRows<Real> screened(centres, columns);
    const auto run_pass = [&]<class Adder>(Adder) {
      return cluster.run(LloydPass<Real, Adder>{options.k, columns, screened.screen}, points,
                         screened.origin, group_centres(screened), centres);
    };
    const auto rows = options.exact ? run_pass(yoke::ExactSum{}) : run_pass(yoke::Sum{});
    centre = 0;
    for (const yoke::Span<double> row : rows.collect()) {
      if (row[columns] > 0) move_centre(centre, row, row[columns]);
      ++centre;
    }
  }

  for (std::size_t i = 0; i < centres.size(); ++i) {
    std::printf("%.9g%c", centres[i], (i + 1) % columns == 0 ? '\n' : ',');
  }
}

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    auto options = parse_kmeans_options(cluster.args());
    if (!options) return;
    if (options->is_csv) {
      auto& columns = options->columns;
      if (columns.empty()) columns = yoke::csv_columns(options->file, options->csv);
      const auto points = yoke::csv_rows<double>(options->file, columns, options->csv);
      return cluster_points(cluster, *options, points, columns.size());
    }
    const yoke::NpyInfo info = yoke::npy_info(options->file);
    if (info.rows < options->k || info.columns == 0) too_few(*options, info.rows, info.columns);
    // Floats stay floats until they reach the device, which halves what is copied.
    if (info.type == yoke::NumberType::float32) {
      cluster_points(cluster, *options, yoke::npy<float>(options->file), info.columns);
    } else {
      cluster_points(cluster, *options, yoke::npy<double>(options->file), info.columns);
    }
  });
}
