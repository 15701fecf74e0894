#pragma once

// The nearest points to one query, and the reducer that merges such lists.

#include <cstddef>
#include <cstdint>

#include <yoke/yoke.hpp>

#include "distance.hpp"

struct Neighbour {
  /// In place of a distance that a double cannot rank. These sort first, so the driver sees them.
  static constexpr double not_finite = -2;
  static constexpr double too_small = -1;

  double squared;
  std::uint64_t row;

  YOKE_HD friend bool operator<(const Neighbour& a, const Neighbour& b) {
    return a.squared < b.squared || (a.squared == b.squared && a.row < b.row);
  }
};

template <class Real>
YOKE_HD Neighbour measure(const Real* point, std::uint64_t row, const double* query,
                          std::size_t columns) {
  const double squared =
      yoke::squared_distance(yoke::Span(point, columns), yoke::Span(query, columns));
  if (!(squared < yoke::highest<double>)) return {Neighbour::not_finite, row};
  if (squared < 1e-290) {
    for (std::size_t column = 0; column < columns; ++column) {
      if (point[column] != query[column]) return {Neighbour::too_small, row};
    }
  }
  return {squared, row};
}

/// At most `k` neighbours, nearest first.
struct Neighbours {
  /// A reducer's state has a fixed size, and a much larger one would not fit a GPU's registers.
  static constexpr std::uint32_t capacity = 32;

  std::uint32_t k;
  std::uint32_t count;
  Neighbour nearest[capacity];

  /// No point at a greater squared distance can join.
  double reach() const { return count < k ? yoke::highest<double> : nearest[k - 1].squared; }

  void insert(const Neighbour& other) {
    if (count == k && !(other < nearest[k - 1])) return;
    if (count < k) ++count;
    std::uint32_t place = count - 1;
    for (; place > 0 && other < nearest[place - 1]; --place) nearest[place] = nearest[place - 1];
    nearest[place] = other;
  }
};

/// Neighbours have a total order, so the result is the same however the points were split.
struct KeepNearest {
  YOKE_HD static Neighbours identity() { return {}; }

  /// From the far end, so that it needs no second list.
  YOKE_HD static void merge(Neighbours& into, const Neighbours& from) {
    if (from.count == 0) return;
    std::uint32_t ours = into.count;
    std::uint32_t theirs = from.count;
    into.k = from.k;
    into.count = ours + theirs < into.k ? ours + theirs : into.k;
    while (theirs > 0) {
      const bool ours_is_farther = ours > 0 && from.nearest[theirs - 1] < into.nearest[ours - 1];
      const Neighbour farthest = ours_is_farther ? into.nearest[--ours] : from.nearest[--theirs];
      if (ours + theirs < into.k) into.nearest[ours + theirs] = farthest;
    }
  }
};
