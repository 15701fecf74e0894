#pragma once

// Short cells, which a call of memcpy or memcmp would take longer to start on than to finish.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <yoke/detail/cpu/key_table.hpp>

namespace yoke::detail {

/// May read and write into the slack of a Buffer, so cells must be written in order.
inline void copy_cell(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t step = 16;
  if (bytes > 16 * step) return static_cast<void>(std::memcpy(to, from, bytes));
  for (std::size_t at = 0; at < bytes; at += step) std::memcpy(to + at, from + at, step);
}

/// Writes nothing past the cell.
inline void copy_exactly(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t step = 16;
  if (bytes < step || bytes > 2 * step) return static_cast<void>(std::memcpy(to, from, bytes));
  std::memcpy(to, from, step);
  std::memcpy(to + bytes - step, from + bytes - step, step);
}

/// Both lie in Buffers.
inline bool are_equal_cells(Span<std::byte> left, Span<std::byte> right) {
  if (left.size() != right.size()) return false;
  if (left.size() > KeyTable::most_inline_bytes)
    return std::memcmp(left.data(), right.data(), left.size()) == 0;
  const KeyTable::Slot first = KeyTable::short_key(left, !left.empty());
  const KeyTable::Slot second = KeyTable::short_key(right, !left.empty());
  return ((first.low ^ second.low) | (first.high ^ second.high)) == 0;
}

/// Reads a column's cells through locals, which a loop that also writes bytes can keep in
/// registers.
class Cells {
 public:
  explicit Cells(const Column& column)
      : data_(column.data.data()),
        extents_(column.layout == Layout::even ? nullptr : column.extents.as<Extent>()),
        row_bytes_(column.row_bytes) {}

  Span<std::byte> operator[](std::uint64_t row) const {
    if (extents_ == nullptr) return {data_ + row * row_bytes_, row_bytes_};
    return {data_ + extents_[row].begin, extents_[row].end - extents_[row].begin};
  }
  /// Starts to load what says where the cell is.
  void prefetch_place(std::uint64_t row) const {
    if (extents_ != nullptr) __builtin_prefetch(extents_ + row);
  }

 private:
  const std::byte* data_;
  const Extent* extents_;
  std::uint64_t row_bytes_;
};

}  // namespace yoke::detail
