#pragma once

#include <cstdint>

namespace yoke {

/// Where an item stands in its input.
struct Position {
  /// Rises through the input. It is a row, or for text a byte of all the files joined, with gaps
  /// between compressed files.
  std::uint64_t index = 0;
  /// Indexes Dataset::files(). 0 where the input is no file.
  std::uint32_t file = 0;
  /// Of the item's first byte in that file, once unpacked; in Parquet, its row there. 0 where the
  /// input is no file.
  std::uint64_t offset = 0;
};

}  // namespace yoke
