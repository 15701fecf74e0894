#pragma once

// Arithmetic on points. All of it is in double and in a fixed order, so every CPU and GPU gives the
// same bits. Of two spans of different sizes, the product and the distance are NaN.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <yoke/api/error.hpp>
#include <yoke/api/rows.hpp>
#include <yoke/detail/vectors/search.hpp>

namespace yoke {

/// Rows that index_rows() has arranged, as a parameter of `map`.
class IndexedRows {
 public:
  YOKE_HD IndexedRows(Span<detail::IndexPiece> side_data) : index_(side_data.data()) {}

  YOKE_HD std::size_t size() const { return index_.head().rows; }
  YOKE_HD Span<double> operator[](std::size_t row) const { return index_.row(row); }

  YOKE_HD friend detail::RowIndex untyped(IndexedRows rows) { return rows.index_; }

 private:
  detail::RowIndex index_;
};

/// Arranges `values`, which are rows of `columns` one after another, for a quick nearest(). Pass
/// the result as side data. Throws Error unless there are one or more whole rows.
std::vector<detail::IndexPiece> index_rows(Span<double> values, std::size_t columns);
inline std::vector<detail::IndexPiece> index_rows(Span<float> values, std::size_t columns) {
  return index_rows(std::vector<double>(values.begin(), values.end()), columns);
}

// Lookup by argument does not look in here, so a program's own `dot` or `nearest` stays
// unambiguous.
namespace vectors {

template <detail::Number A, detail::Number B>
YOKE_HD double dot(Span<A> a, Span<B> b) {
  return detail::sum_of_products<detail::Products>(a, b);
}

template <detail::Number A, detail::Number B>
YOKE_HD double squared_distance(Span<A> a, Span<B> b) {
  return detail::sum_of_products<detail::SquaredDifferences>(a, b);
}

/// The index of the row with the least squared_distance() from `point`, and of several the lowest.
/// It is 0 if no distance is finite.
template <detail::Number T, detail::Number U>
YOKE_HD std::uint32_t nearest(Span<T> point, const Rows<Span<U>>& rows) {
  detail::NearestSoFar best;
  for (std::uint32_t row = 0; row < rows.size(); ++row) best.measure(row, point, rows[row]);
  return best.row;
}

/// For rows of the point's size that lie one after another.
template <detail::Number T, detail::Number U>
YOKE_HD std::uint32_t nearest(Span<T> point, Span<U> rows) {
  detail::NearestSoFar best;
  const std::size_t columns = point.size();
  for (std::uint32_t row = 0; columns > 0 && (row + 1) * columns <= rows.size(); ++row)
    best.measure(row, point, rows.subspan(row * columns, columns));
  return best.row;
}

/// The same choice, for which float arithmetic rules out nearly all rows.
template <detail::Real T>
YOKE_HD std::uint32_t nearest(Span<T> point, IndexedRows rows) {
  if (point.size() != untyped(rows).head().columns) return 0;
#if defined(__CUDA_ARCH__) || defined(YOKE_CUDA_ON_HOST)
  return detail::search_in_one_thread(untyped(rows), point);
#else
  std::uint32_t found = 0;
  detail::search_on_cpu(untyped(rows), point.data(), {&found, 1});
  return found;
#endif
}

/// For a CPU's `map_batch`: fills `found`, which has an element for each of `points`. Many points
/// at once run at the speed of a matrix product.
template <detail::Real T>
void nearest(const Rows<Span<T>>& points, IndexedRows rows, std::span<std::uint32_t> found) {
  if (found.size() != points.size()) throw Error("nearest() needs a result for each point");
  if (const Span<T> flat = points.flat(); flat.size() == points.size() * rows[0].size())
    return detail::search_on_cpu(untyped(rows), flat.data(), found);
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = nearest(points[i], rows);
}

}  // namespace vectors

using namespace vectors;

}  // namespace yoke
