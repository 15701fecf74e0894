#pragma once

// How a table of Arrow's lies in a HostBatch, so that yoke can cut, ship, sort and join its rows
// whatever their types. Each of Arrow's buffers becomes a column, whose cell is that buffer's
// stretch for one row. A node of a type has these columns, in this order, and then those of its
// children:
//
//   validity  A byte for each value, 1 unless it is null. Inside a list, a row with no null may
//   leave
//             this empty.
//   lengths   An int32 for each value: of a list, and of binary inside a list.
//   values    Of a fixed width, of binary, or a byte for each boolean.
//
// A row that is all zeros and empty cells is null throughout, which is what a left join leaves.

#include <cstdint>
#include <span>
#include <vector>

#include <yoke/detail/data/host_batch.hpp>
#include <yoke/scheduler/types.hpp>

#include "tooling/tables.hpp"

namespace yoke::python {

struct TypeNode {
  enum class Kind : std::uint8_t { nulls, boolean, fixed, binary, list, structure };

  Kind kind{};
  /// Of a fixed value, in bytes.
  std::uint32_t width = 0;
  std::uint32_t children = 0;

  void fields(auto& archive) { archive(kind, width, children); }
};

/// The types of a table's fields, each node before its children.
struct CellLayout {
  std::vector<TypeNode> nodes;

  detail::Schema schema() const;
  std::uint32_t columns() const { return static_cast<std::uint32_t>(schema().size()); }

  void fields(auto& archive) { archive(nodes); }
};

/// Adds `rows` of a record batch, whose types `layout` has. The cells of a null are zero or empty,
/// so equal keys have equal bytes.
void add_arrow_rows(const CellLayout& layout, const ArrowArray& batch, detail::ItemRange rows,
                    detail::BatchWriter out);

/// A record batch with copies of all the rows, which are spelled out.
detail::ArrowOwner<ArrowArray> to_arrow(const CellLayout& layout, const detail::HostBatch& rows);

}  // namespace yoke::python
