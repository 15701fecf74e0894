#include "base/utf8.hpp"

#include <boost/locale/utf.hpp>
#include <fmt/core.h>
#include <simdjson.h>

namespace yoke::detail {

Character take_character(std::string_view& text) {
  namespace utf = boost::locale::utf;
  const auto* end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  const Character taken = utf::is_valid_codepoint(code) ? Character{{text.begin(), end}, code}
                                                        : Character{text.substr(0, 1), {}};
  text.remove_prefix(taken.bytes.size());
  return taken;
}

std::string escaped_bytes(const Character& character) {
  std::string text;
  for (const char byte : character.bytes)
    text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) take_character(text);
  return count;
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace yoke::detail
