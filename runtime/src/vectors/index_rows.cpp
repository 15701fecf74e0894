#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include <fmt/core.h>

#include <yoke/api/vectors.hpp>

namespace yoke {
namespace detail {
namespace {

/// The median of each column, which an outlier does not drag away from the other rows.
std::vector<double> medians_of(Span<double> values, std::size_t columns) {
  // The origin only has to be near the rows, so some of them will do.
  constexpr std::size_t most_samples = 31;
  const std::size_t rows = values.size() / columns;
  std::vector<double> samples(std::min(rows, most_samples));
  std::vector<double> medians(columns);
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i] = values[i * rows / samples.size() * columns + column];
    std::ranges::nth_element(samples, middle);
    medians[column] = *middle;
  }
  return medians;
}

/// Chooses how finite rows are shrunk, and returns the origin.
std::vector<double> plan_screen(Span<double> values, IndexHead& head) {
  std::vector<double> origin = medians_of(values, head.columns);
  double spread = 0;
  for (std::size_t first = 0; first < values.size(); first += head.columns) {
    for (std::size_t column = 0; column < head.columns; ++column)
      spread = std::max(spread, std::abs(values[first + column] - origin[column]));
  }
  // Within these limits, whatever leaves the range of a double has also left that of a float.
  const int exponent = spread > 0 ? std::clamp(std::ilogb(spread), -400, 400) : 0;
  head.scale = std::ldexp(1.0, -exponent);
  head.tolerance = static_cast<float>(head.columns + 8) * 0x1p-23F;
  if (spread * head.scale >= 0x1p20 || head.columns >= std::size_t{1} << 20) return origin;
  head.screens = IndexHead::doubles;

  // Points of floats are shrunk in float, so the origin and the scale must be floats too.
  const auto is_near_a_float = [&](double value) {
    return std::abs(value) <= std::numeric_limits<float>::max() &&
           std::abs(static_cast<float>(value) - value) <= spread / 4;
  };
  if (std::abs(exponent) <= 126 && std::ranges::all_of(origin, is_near_a_float)) {
    head.screens = IndexHead::doubles_and_floats;
    for (double& value : origin) value = static_cast<float>(value);
  }
  return origin;
}

/// Fills the index that `index` reads, which so far has only its head and zeros.
void fill_groups(RowIndex index, Span<double> values, const std::vector<double>& origin) {
  constexpr std::uint32_t width = RowIndex::group_rows;
  const IndexHead& head = index.head();
  for (std::uint32_t row = 0; row < index.groups() * width; ++row) {
    float* const lines = const_cast<float*>(index.group(row / width)) + row % width;
    float norm = 0;
    for (std::size_t column = 0; row < head.rows && column < head.columns; ++column) {
      const double moved = values[row * head.columns + column] - origin[column];
      const auto shrunk = static_cast<float>(moved * head.scale);
      lines[(RowIndex::first_column_line + column) * width] = shrunk;
      norm += shrunk * shrunk;
    }
    lines[RowIndex::norm_line * width] = norm;
    lines[RowIndex::score_line * width] =
        row < head.rows ? norm / 2 - head.tolerance * (norm + RowIndex::tiny) : highest<float>;
  }
  std::ranges::copy(origin, const_cast<double*>(index.origin<double>()));
  if (!index.screens<float>()) return;
  std::ranges::transform(origin, const_cast<float*>(index.origin<float>()),
                         [](double value) { return static_cast<float>(value); });
}

}  // namespace
}  // namespace detail

std::vector<detail::IndexPiece> index_rows(Span<double> values, std::size_t columns) {
  using detail::IndexPiece;
  using detail::RowIndex;
  constexpr std::size_t most_rows = std::size_t{1} << 31;
  if (values.empty() || columns == 0 || values.size() % columns != 0 ||
      values.size() / columns > most_rows) {
    throw Error(fmt::format(
        "index_rows() needs from 1 to 2^31 whole rows, but has {} values for {} columns",
        values.size(), columns));
  }
  detail::IndexHead head{.columns = columns,
                         .rows = static_cast<std::uint32_t>(values.size() / columns)};
  const bool is_finite =
      std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  const std::vector<double> origin =
      is_finite ? detail::plan_screen(values, head) : std::vector<double>();

  const std::size_t groups = (head.rows - 1) / RowIndex::group_rows + 1;
  const std::size_t double_bytes = ((columns + 1) / 2 + columns + values.size()) * sizeof(double);
  std::vector<IndexPiece> pieces(2 + groups * (RowIndex::first_column_line + columns) +
                                 double_bytes / sizeof(IndexPiece));
  std::memcpy(pieces.data(), &head, sizeof head);
  const RowIndex index(pieces.data());
  std::ranges::copy(values, const_cast<double*>(index.row(0).data()));
  if (index.screens<double>()) detail::fill_groups(index, values, origin);
  return pieces;
}

}  // namespace yoke
