#pragma once

// From the bytes of a file to those that its source reads.

#include <optional>
#include <string>
#include <string_view>

#include "base/encoding.hpp"
#include "io/unpack/codec.hpp"

namespace yoke::detail {

/// What is to be done to a file's bytes.
struct Unpacking {
  std::optional<Codec> codec{};
  /// Whether the result is text, and must be in UTF-8.
  bool is_text = false;
  /// For iconv, unless the text shows by itself that it is Unicode. Empty if it is left as it is.
  std::string encoding{};

  /// Whether this changes a file that begins with `start`. Throws InputError if it should be text
  /// and is not.
  bool changes(std::string_view name, std::string_view start) const;
  /// Throws InputError.
  void run(std::string_view name, const NextPiece& next, const WritePiece& write) const;
};

}  // namespace yoke::detail
