#pragma once

// Users' text is bytes, which may or may not be UTF-8.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace yoke::detail {

/// One well-formed character, or else one stray byte.
struct Character {
  std::string_view bytes;
  /// Unset for a stray byte.
  std::optional<char32_t> code;

  bool is_control() const { return code && (*code < 0x20 || (*code >= 0x7f && *code < 0xa0)); }
};

/// Removes it from the front of `text`, which is not empty.
Character take_character(std::string_view& text);

/// Each of its bytes as \xNN.
std::string escaped_bytes(const Character& character);

std::size_t count_characters(std::string_view text);

bool is_utf8(std::string_view text);

}  // namespace yoke::detail
