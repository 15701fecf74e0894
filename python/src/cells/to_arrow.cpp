#include <algorithm>
#include <cstring>
#include <deque>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>

#include <yoke/api/error.hpp>

#include "cells/layout.hpp"

namespace yoke::python {
namespace {

using detail::ArrowOwner;
using detail::Buffer;

/// What an ArrowArray points to.
struct ArrayContent {
  std::vector<Buffer> buffers;
  std::deque<ArrowOwner<ArrowArray>> children;
  std::vector<const void*> buffer_addresses;
  std::vector<ArrowArray*> child_addresses;
};

ArrowOwner<ArrowArray> array_of(std::unique_ptr<ArrayContent> content, std::uint64_t length,
                                std::uint64_t nulls) {
  for (const Buffer& buffer : content->buffers) content->buffer_addresses.push_back(buffer.data());
  for (ArrowArray& child : content->children) content->child_addresses.push_back(&child);
  ArrowOwner<ArrowArray> array;
  array.length = static_cast<std::int64_t>(length);
  array.null_count = static_cast<std::int64_t>(nulls);
  array.n_buffers = std::ssize(content->buffers);
  array.buffers = content->buffer_addresses.data();
  array.n_children = std::ssize(content->children);
  array.children = content->child_addresses.data();
  array.private_data = content.release();
  array.release = [](ArrowArray* released) {
    delete static_cast<ArrayContent*>(released->private_data);
    released->release = nullptr;
  };
  return array;
}

/// A column's cells, end to end.
Buffer joined_cells(const detail::Column& column) {
  Buffer bytes;
  bytes.reserve(column.data.size());
  if (column.layout == detail::Layout::even) {
    bytes.append(column.data.data(), column.rows * column.row_bytes);
    return bytes;
  }
  for (std::uint64_t row = 0; row < column.rows; ++row)
    bytes.append(column.cell(row).data(), column.cell(row).size());
  return bytes;
}

Buffer packed_bits(const Buffer& bytes) {
  Buffer bits;
  bits.resize((bytes.size() + 7) / 8);
  std::memset(bits.data(), 0, bits.size());
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bits.data()[i / 8] |= static_cast<std::byte>(bytes.data()[i] != std::byte{0}) << i % 8;
  return bits;
}

Buffer offsets_of(std::uint64_t count, const auto& length_at) {
  Buffer offsets;
  offsets.resize((count + 1) * sizeof(std::int32_t));
  std::int64_t end = 0;
  for (std::uint64_t i = 0; i <= count; ++i) {
    if (end > std::numeric_limits<std::int32_t>::max())
      throw Error("a column holds over 2 GiB in one batch");
    offsets.as<std::int32_t>()[i] = static_cast<std::int32_t>(end);
    if (i < count) end += static_cast<std::int64_t>(length_at(i));
  }
  return offsets;
}

class ArrowWriter {
 public:
  ArrowWriter(const TypeNode* first, const detail::HostBatch& rows)
      : next_(first), column_(rows.columns.data()) {}

  const TypeNode* next_node() const { return next_; }

  /// `bounds` has where each row's values begin, and where the last row's end.
  ArrowOwner<ArrowArray> make_node(const std::vector<std::uint64_t>& bounds, bool is_in_list) {
    using enum TypeNode::Kind;
    const TypeNode node = *next_++;
    const std::uint64_t count = bounds.back();
    auto content = std::make_unique<ArrayContent>();
    const Buffer validity = validity_of(*column_++, bounds);
    if (node.kind == nulls) return array_of(std::move(content), count, count);
    const auto null_count = static_cast<std::uint64_t>(
        std::count(validity.data(), validity.data() + validity.size(), std::byte{0}));
    content->buffers.push_back(null_count > 0 ? packed_bits(validity) : Buffer());

    if (node.kind == list || (node.kind == binary && is_in_list)) {
      const Buffer lengths = joined_cells(*column_++);
      content->buffers.push_back(
          offsets_of(count, [&](std::uint64_t i) { return lengths.as<std::int32_t>()[i]; }));
    } else if (node.kind == binary) {
      content->buffers.push_back(
          offsets_of(count, [&](std::uint64_t row) { return column_->cell(row).size(); }));
    }
    if (node.kind == boolean) content->buffers.push_back(packed_bits(joined_cells(*column_++)));
    if (node.kind == fixed || node.kind == binary)
      content->buffers.push_back(joined_cells(*column_++));

    std::vector<std::uint64_t> inner = node.children > 0 ? bounds : std::vector<std::uint64_t>();
    if (node.kind == list) {
      for (std::uint64_t& bound : inner)
        bound = static_cast<std::uint64_t>(content->buffers[1].as<std::int32_t>()[bound]);
    }
    for (std::uint32_t child = 0; child < node.children; ++child)
      content->children.push_back(make_node(inner, is_in_list || node.kind == list));
    return array_of(std::move(content), count, null_count);
  }

 private:
  /// A byte for each value, or none if no row has any.
  static Buffer validity_of(const detail::Column& column,
                            const std::vector<std::uint64_t>& bounds) {
    Buffer given = joined_cells(column);
    if (given.empty() || given.size() == bounds.back()) return given;
    Buffer all;
    std::memset(all.extend(bounds.back()), 1, bounds.back());
    for (std::uint64_t row = 0; row < column.rows; ++row)
      std::ranges::copy(column.cell(row), all.data() + bounds[row]);
    return all;
  }

  const TypeNode* next_;
  const detail::Column* column_;
};

}  // namespace

ArrowOwner<ArrowArray> to_arrow(const CellLayout& layout, const detail::HostBatch& rows) {
  std::vector<std::uint64_t> bounds(rows.rows() + 1);
  std::iota(bounds.begin(), bounds.end(), 0);
  auto content = std::make_unique<ArrayContent>();
  content->buffers.emplace_back();
  for (ArrowWriter writer(layout.nodes.data(), rows);
       writer.next_node() != layout.nodes.data() + layout.nodes.size();)
    content->children.push_back(writer.make_node(bounds, false));
  return array_of(std::move(content), rows.rows(), 0);
}

}  // namespace yoke::python
