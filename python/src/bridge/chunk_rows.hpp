#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cells/layout.hpp"

namespace yoke::python {

struct ChunkIndex {
  /// The positions of the chunks that have rows, and where the rows of each end.
  std::vector<std::uint64_t> chunks;
  std::vector<std::uint64_t> ends;
  /// Serialised by pyarrow. Every chunk can be cast to it.
  std::string schema;
  CellLayout layout;

  void fields(auto& archive) { archive(chunks, ends, schema, layout); }
};

/// The rows in a function's result, whose own rows are of Chunk.
detail::SourcePtr chunk_rows(const detail::SourcePtr& chunks, const ChunkIndex& index);

}  // namespace yoke::python
