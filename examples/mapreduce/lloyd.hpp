#pragma once

// Lloyd's algorithm for k-means, in double precision.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <yoke/yoke.hpp>

#include "failed_items.hpp"
#include "options.hpp"
#include "read_table.hpp"

/// Adds each point to the row of its nearest centre: its coordinates, and then a count.
template <class Real, class Adder>
struct LloydPass {
  using Value = double;
  using Reduce = Adder;
  using Point = yoke::Span<Real>;

  std::uint64_t k;
  std::uint64_t columns;

  std::uint64_t key_count() const { return k; }
  std::uint64_t row_width() const { return columns + 1; }

  YOKE_HD void map(Point point, auto& emit, yoke::IndexedRows centres) const {
    const auto row = emit.row(yoke::nearest(point, centres));
    row.add(point);
    row.add(columns, 1);
  }

  /// CPUs take this one, since they search faster for many points at once.
  void map_batch(yoke::CpuBatch<Point>& batch, auto& emit, yoke::IndexedRows centres) const {
    const auto points = batch.items();
    const auto nearest = batch.template scratch<std::uint32_t>(batch.size());
    yoke::nearest(points, centres, nearest);
    for (std::uint32_t i = 0; i < batch.size(); ++i) {
      const auto row = emit.row(nearest[i]);
      row.add(points[i]);
      row.add(columns, 1);
    }
  }
};

[[noreturn]] inline void too_few(const PointsOptions& options, std::uint64_t rows,
                                 std::uint64_t columns, std::uint32_t k) {
  throw yoke::InputError("'" + options.file + "' has " + std::to_string(rows) + " rows of " +
                         std::to_string(columns) + " numbers, which is too few for --k " +
                         std::to_string(k));
}

/// Keeps a table's rows, so that they are parsed only once and a bad one is set aside only once.
struct KeepPoints {
  using Value = yoke::Span<double>;
  YOKE_HD void map(Value point, auto& emit) const { emit(point); }
};

/// A list of coordinates may have any length.
struct MeasurePoints {
  using Value = yoke::Tuple<std::uint64_t, std::uint64_t>;
  using Reduce = yoke::Tuple<yoke::Min, yoke::Max>;
  YOKE_HD void map(yoke::Span<double> point, auto& emit) const {
    emit(Value(point.size(), point.size()));
  }
};

void with_table(const yoke::Cluster& cluster, PointsOptions& options, std::uint32_t k, auto use) {
  auto& columns = options.columns;
  if (columns.empty()) {
    columns = table_columns(options.file, options.csv);
    if (std::ranges::any_of(columns, [](const std::string& name) {
          return name.empty() || name == "Unnamed: 0" || name == "__index_level_0__";
        })) {
      throw yoke::InputError(
          "'" + options.file +
          "' has a column with no name, such as pandas' index; choose the others with --columns");
    }
  }
  const auto points = cluster.run(
      KeepPoints{}, read_table<yoke::Span<double>>(options.file, {columns}, options.csv));
  print_failed_items(cluster);
  const auto [fewest, most] = cluster.run(MeasurePoints{}, points);
  if (points.size() < k || most == 0) too_few(options, points.size(), most, k);
  if (fewest != most) {
    throw yoke::InputError("'" + options.file + "' has rows of " + std::to_string(fewest) +
                           " and of " + std::to_string(most) + " numbers");
  }
  if (columns.size() != most) columns.clear();
  use(cluster.cache(points), most);
}

/// Calls `use(points, columns)` with the file's rows, cached, as Spans of float or double.
void with_points(const yoke::Cluster& cluster, PointsOptions& options, std::uint32_t k, auto use) {
  if (options.is_table) return with_table(cluster, options, k, use);
  const yoke::NpyInfo info = yoke::npy_info(options.file);
  if (info.rows < k || info.columns == 0) too_few(options, info.rows, info.columns, k);
  // Floats stay floats until they reach the device, which halves what is copied.
  if (info.type == yoke::NumberType::float32 || info.type == yoke::NumberType::float16) {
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
    return cluster.submit(LloydPass<Real, Adder>{k_, columns_}, points_,
                          yoke::index_rows(values_, columns_));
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
        throw yoke::InputError("'" + options_->file + "' has a NaN or an infinity in column " +
                               (options_->columns.empty() ? std::to_string(column)
                                                          : "'" + options_->columns[column] + "'"));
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
