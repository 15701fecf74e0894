#pragma once

// The formats of Cluster::write().

#include <cstdint>
#include <string>
#include <vector>

namespace yoke {

/// A line for each item, with its fields as they are: Text, numbers, and each element of a Span.
/// A field that holds a line end, or the separator where there are several fields, is an
/// InputError.
struct TextFormat {
  char separator = '\t';
  /// Names for a first line, if there is to be one.
  std::vector<std::string> header{};
  /// Writes such fields all the same, for text that is formatted already.
  bool raw = false;
};

/// The same lines, with text quoted wherever yoke::csv needs that to read it back unchanged.
struct CsvFormat {
  char separator = ',';
  /// A name for each field, or none.
  std::vector<std::string> header{};
  /// Puts an apostrophe before Text that a spreadsheet would run as a formula, such as "=1+1".
  bool spreadsheet = false;
};

/// A line for each item, with a JSON object. A missing Maybe, a NaN and an infinity are null.
struct JsonLinesFormat {
  /// A name for each field.
  std::vector<std::string> header{};
};

/// A column for each field, compressed with zstd. A Span is a list, and a missing Maybe is null.
struct ParquetFormat {
  /// A name for each field.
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
