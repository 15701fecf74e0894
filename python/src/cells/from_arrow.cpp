#include <algorithm>
#include <cstring>
#include <numeric>

#include "cells/layout.hpp"

namespace yoke::python {
namespace {

/// Where each row's values begin in an array, and where the last row's end.
using RowBounds = std::vector<std::uint64_t>;

bool bit_at(const void* bits, std::uint64_t index) {
  return (static_cast<const std::uint8_t*>(bits)[index / 8] >> index % 8 & 1) != 0;
}

/// The values of some rows in one array. Indexes count from the start of its buffers.
struct ArrowValues {
  ArrowValues(const TypeNode& node, const ArrowArray& of, RowBounds within)
      : array(of), bounds(std::move(within)), is_all_null(node.kind == TypeNode::Kind::nulls) {
    for (std::uint64_t& bound : bounds) bound += static_cast<std::uint64_t>(array.offset);
  }

  std::uint64_t first() const { return bounds.front(); }
  std::uint64_t count() const { return bounds.back() - bounds.front(); }
  bool may_have_nulls() const {
    return is_all_null || (array.null_count != 0 && array.buffers[0] != nullptr);
  }
  bool is_valid(std::uint64_t index) const {
    return !may_have_nulls() || (!is_all_null && bit_at(array.buffers[0], index));
  }
  /// An array with no values may have no offsets.
  std::uint64_t offset_at(std::uint64_t index) const {
    const auto* const offsets = static_cast<const std::int32_t*>(array.buffers[1]);
    return array.length == 0 ? 0 : static_cast<std::uint64_t>(offsets[index]);
  }
  RowBounds inner_bounds() const {
    RowBounds inner(bounds.size());
    std::ranges::transform(bounds, inner.begin(), [&](std::uint64_t at) { return offset_at(at); });
    return inner;
  }

  const ArrowArray& array;
  RowBounds bounds;
  bool is_all_null;
};

class ArrowReader {
 public:
  ArrowReader(const TypeNode* first, detail::BatchWriter out) : next_(first), out_(out) {}

  void add_node(const ArrowArray& array, const RowBounds& bounds, bool is_in_list) {
    using enum TypeNode::Kind;
    const TypeNode node = *next_++;
    const ArrowValues values(node, array, bounds);
    add_validity(values, is_in_list);
    if (node.kind == list || (node.kind == binary && is_in_list)) add_lengths(values);
    if (node.kind == boolean) add_booleans(values);
    if (node.kind == fixed) add_fixed(values, node.width);
    if (node.kind == binary) is_in_list ? add_all_bytes(values) : add_valid_bytes(values);
    if (node.kind == list) return add_node(*array.children[0], values.inner_bounds(), true);
    for (std::uint32_t child = 0; child < node.children; ++child)
      add_node(*array.children[child], values.bounds, is_in_list);
  }

 private:
  /// Adds a cell for each row to the next column, and returns the bytes of all, to be filled.
  std::byte* add_cells(const RowBounds& bounds, std::uint64_t width) {
    detail::Column& column = out_.column(column_++);
    const std::size_t before = column.data.size();
    for (std::size_t row = 0; row + 1 < bounds.size();) {
      const std::uint64_t count = bounds[row + 1] - bounds[row];
      const std::size_t first_row = row++;
      while (row + 1 < bounds.size() && bounds[row + 1] - bounds[row] == count) ++row;
      column.extend(row - first_row, count * width);
    }
    return column.data.data() + before;
  }

  void add_validity(const ArrowValues& values, bool is_in_list) {
    if (is_in_list && !values.may_have_nulls())
      return static_cast<void>(add_cells(values.bounds, 0));
    std::byte* const to = add_cells(values.bounds, 1);
    for (std::uint64_t i = 0; i < values.count(); ++i)
      to[i] = static_cast<std::byte>(values.is_valid(values.first() + i));
  }

  void add_lengths(const ArrowValues& values) {
    std::byte* to = add_cells(values.bounds, sizeof(std::int32_t));
    for (std::uint64_t at = values.first(); at < values.bounds.back(); ++at) {
      const auto length =
          static_cast<std::int32_t>(values.offset_at(at + 1) - values.offset_at(at));
      to = std::copy_n(reinterpret_cast<const std::byte*>(&length), sizeof length, to);
    }
  }

  void add_booleans(const ArrowValues& values) {
    std::byte* to = add_cells(values.bounds, 1);
    for (std::uint64_t at = values.first(); at < values.bounds.back(); ++at)
      *to++ = static_cast<std::byte>(values.is_valid(at) && bit_at(values.array.buffers[1], at));
  }

  void add_fixed(const ArrowValues& values, std::uint64_t width) {
    std::byte* const to = add_cells(values.bounds, width);
    const auto* const from = static_cast<const std::byte*>(values.array.buffers[1]);
    if (values.count() == 0) return;
    std::memcpy(to, from + values.first() * width, values.count() * width);
    for (std::uint64_t i = 0; values.may_have_nulls() && i < values.count(); ++i) {
      if (!values.is_valid(values.first() + i)) std::memset(to + i * width, 0, width);
    }
  }

  void add_all_bytes(const ArrowValues& values) {
    const RowBounds bytes = values.inner_bounds();
    std::byte* const to = add_cells(bytes, 1);
    const auto* const from = static_cast<const std::byte*>(values.array.buffers[2]);
    std::copy(from + bytes.front(), from + bytes.back(), to);
  }

  void add_valid_bytes(const ArrowValues& values) {
    if (!values.may_have_nulls()) return add_all_bytes(values);
    detail::Column& column = out_.column(column_++);
    const auto* const from = static_cast<const std::byte*>(values.array.buffers[2]);
    for (std::uint64_t at = values.first(); at < values.bounds.back(); ++at) {
      const std::uint64_t begin = values.offset_at(at);
      column.push(from + begin, values.is_valid(at) ? values.offset_at(at + 1) - begin : 0);
    }
  }

  const TypeNode* next_;
  detail::BatchWriter out_;
  std::size_t column_ = 0;
};

}  // namespace

void add_arrow_rows(const CellLayout& layout, const ArrowArray& batch, detail::ItemRange rows,
                    detail::BatchWriter out) {
  if (rows.empty()) return;
  RowBounds bounds(rows.size() + 1);
  std::iota(bounds.begin(), bounds.end(), rows.begin + static_cast<std::uint64_t>(batch.offset));
  ArrowReader reader(layout.nodes.data(), out);
  for (std::int64_t field = 0; field < batch.n_children; ++field)
    reader.add_node(*batch.children[field], bounds, false);
}

}  // namespace yoke::python
