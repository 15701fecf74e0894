#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace yoke::detail {

/// `word` in single quotes, from which a POSIX shell reads back every byte.
inline std::string shell_quoted(std::string_view word) {
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? R"('\'')" : std::string(1, byte);
  return quoted + '\'';
}

/// The same, but bare where that is safe.
inline std::string shell_word(std::string_view word) {
  const auto is_plain = [](char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '+' && byte <= ':') || byte == '_' || byte == '=';
  };
  return !word.empty() && std::ranges::all_of(word, is_plain) ? std::string(word)
                                                              : shell_quoted(word);
}

}  // namespace yoke::detail
