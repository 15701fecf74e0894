#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <yoke/api/span.hpp>
#include <yoke/detail/job/limbs.hpp>

namespace yoke::detail {

/// ExactSum's fast path on one CPU thread. Each bin is two doubles, a sum and its rounding error,
/// and takes terms a vector at a time for as long as the two lose nothing. Only then are they moved
/// to the limbs. It is compiled with the core, out of reach of a job's -ffast-math.
class ExactBins {
 public:
  /// So many bins stand before a single cell. Otherwise each cell has one.
  static constexpr std::size_t single_cell_bins = 256;

  /// `cells` are Limbs of a type of `term_bytes`, and must outlive this.
  ExactBins(void* cells, std::size_t cell_count, std::size_t term_bytes);

  /// Call on the thread that will add. Bins are passed over where it flushes subnormals to zero, or
  /// does not round to the nearest.
  void check_arithmetic();

  /// One term to each bin from `first_bin` on. No term is wider than the cells'.
  void add(std::size_t first_bin, Span<float> terms);
  void add(std::size_t first_bin, Span<double> terms);

  /// Call before the cells are read.
  void empty_all();

 private:
  template <Real T>
  void add_terms(std::size_t first_bin, Span<T> terms);
  template <Real T>
  void add_to_cell(std::size_t bin, T term);
  void empty(std::size_t bin);

  void* cells_;
  bool has_single_cell_;
  bool holds_floats_;
  bool usable_ = false;
  std::vector<double> sums_;
  std::vector<double> errors_;
};

}  // namespace yoke::detail
