#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "shuffle/runs.hpp"

namespace yoke::detail {

/// One row of one of several slices.
struct RowRef {
  std::uint32_t slice = 0;
  std::uint32_t row = 0;
};

/// Sorts rows by their keys' bytes, and keeps rows with equal keys in order. It packs a few bytes
/// of each key above the row's number, sorts those words, and goes on with later bytes only where
/// words tie. For one thread; it keeps its memory from call to call.
class RowSorter {
 public:
  struct Keys {
    const Column* column;
    ItemRange rows;
  };

  RowSorter();
  RowSorter(RowSorter&&) noexcept;
  RowSorter& operator=(RowSorter&&) noexcept;
  ~RowSorter();

  /// No key may be the start of another. The result is valid until the next call.
  std::span<const RowRef> sort(std::span<const Keys> slices);
  std::span<const RowRef> sort(std::span<const Slice> slices);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace yoke::detail
