#pragma once

// The formats of Cluster::write().

#include <cstdint>
#include <string>
#include <vector>

namespace yoke {

/// A line for each item, with its fields as they are: Text, numbers, and each element of a Span.
struct TextFormat {
  char separator = '\t';
  /// Names for a first line, if there is to be one.
  std::vector<std::string> header{};
};

/// The same, with text quoted where it has to be.
struct CsvFormat {
  char separator = ',';
  std::vector<std::string> header{};
};

/// The bytes of each item's fields, with nothing between them.
struct BinaryFormat {};

/// A NumPy array: of one dimension for numbers, and of two for Spans of one length.
struct NpyFormat {
  /// Other dimensions for the same numbers.
  std::vector<std::uint64_t> shape{};
};

}  // namespace yoke
