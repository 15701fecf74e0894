#pragma once

#include <optional>

#include "cells/layout.hpp"

namespace yoke::python {

/// Rows that pyarrow has decoded, as cells.
struct CellShard final : detail::Shard {
  explicit CellShard(std::uint32_t columns) { rows.reset(columns); }

  std::uint64_t bytes() const override { return rows.bytes(); }
  void read(detail::ItemRange positions, detail::BatchWriter out) const override {
    if (first) {
      out.locate({first->index + positions.begin, first->file, first->offset + positions.begin}, 1);
    }
    out.append(rows, positions.begin, positions.end);
  }

  detail::HostBatch rows;
  /// Of the first row, if that is in a file.
  std::optional<Position> first;
};

}  // namespace yoke::python
