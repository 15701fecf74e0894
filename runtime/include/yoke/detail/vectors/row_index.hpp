#pragma once

// What index_rows() makes: the rows in double, and a copy in float that bounds their distances.
//
// Rows and points are *shrunk*: moved to the rows' median, and scaled by a power of two. For a
// shrunk point `p` and row `r`, with squared norms `pp` and `rr`, the row's *score* is
//
//     rr / 2 - tolerance * (rr + tiny) - p.r
//
// Half the squared distance, less a term that all rows share, lies between the score and the score
// plus `2 * tolerance * (pp + rr + 2 * tiny)`, with the sums taken in any order, fused or not.
//
// Why: with n columns and u = 2^-24, shrinking and summing cost each of pp, rr and p.r about
// (n + 2) u (pp + rr) at most, however much they then cancel. The tolerance is twice what these and
// the last few roundings can add up to, and `tiny` covers underflow.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <yoke/detail/vectors/products.hpp>

namespace yoke::detail {

/// A GPU loads one as a vector.
struct alignas(16) FourFloats {
  float of[4];
};

/// The unit of an index as side data. A cache line.
struct alignas(64) IndexPiece {
  std::byte bytes[64];
};

/// The first piece of an index.
struct IndexHead {
  std::uint64_t columns = 0;
  std::uint32_t rows = 0;
  float tolerance = 0;
  double scale = 0;
  /// The points for which the bounds hold. For others, all rows are measured.
  enum Screens : std::uint64_t { nothing, doubles, doubles_and_floats } screens = nothing;
};

/// Reads an index. After its head come the groups, the origin in float and in double, and the rows.
class RowIndex {
 public:
  /// A group has that many rows side by side: a line of their norms, a line of their scores for a
  /// point at the origin, and a line for each shrunk column. Rows with infinite scores fill the
  /// last.
  static constexpr std::uint32_t group_rows = 16;
  static constexpr std::size_t norm_line = 0;
  static constexpr std::size_t score_line = 1;
  static constexpr std::size_t first_column_line = 2;
  static constexpr float tiny = 0x1p-90F;
  /// No score overflows for a point with a smaller norm.
  static constexpr float most_point_norm = 0x1p60F;

  YOKE_HD explicit RowIndex(const IndexPiece* pieces) : pieces_(pieces) {}

  YOKE_HD const IndexHead& head() const { return *reinterpret_cast<const IndexHead*>(pieces_); }
  YOKE_HD std::uint32_t groups() const { return (head().rows + group_rows - 1) / group_rows; }
  YOKE_HD std::size_t group_floats() const {
    return (first_column_line + head().columns) * group_rows;
  }
  YOKE_HD const float* group(std::uint32_t number) const {
    return reinterpret_cast<const float*>(pieces_ + 1) + number * group_floats();
  }

  template <class T>
  YOKE_HD const T* origin() const {
    const std::size_t floats_before = std::is_same_v<T, float> ? 0 : (head().columns + 1) / 2 * 2;
    return reinterpret_cast<const T*>(group(groups()) + floats_before);
  }
  YOKE_HD Span<double> row(std::size_t number) const {
    return {origin<double>() + (1 + number) * head().columns, head().columns};
  }

  template <class T>
  YOKE_HD bool screens() const {
    return head().screens >=
           (std::is_same_v<T, float> ? IndexHead::doubles_and_floats : IndexHead::doubles);
  }
  /// No row whose score is higher is as near as `row`.
  YOKE_HD float limit(float point_norm, std::uint32_t row, float score) const {
    const float norm = group(row / group_rows)[norm_line * group_rows + row % group_rows];
    return score + 2 * head().tolerance * (point_norm + norm + 2 * tiny);
  }

 private:
  const IndexPiece* pieces_;
};

}  // namespace yoke::detail
