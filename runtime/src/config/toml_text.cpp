#include "config/toml_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include <yoke/api/error.hpp>

#include "config/units.hpp"

namespace yoke::detail {
namespace {

/// Takes one character off the front of `text`, if that starts with well-formed UTF-8.
std::optional<char32_t> take_character(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(first));
  const std::size_t length = std::max<std::size_t>(ones, 1);
  if (ones == 1 || length > std::min<std::size_t>(text.size(), 4)) return std::nullopt;
  char32_t code = first & (0x7fU >> ones);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return std::nullopt;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 4> least{0, 0x80, 0x800, 0x10000};
  if (code < least[length - 1] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) {
    return std::nullopt;
  }
  text.remove_prefix(length);
  return code;
}

struct Escaped {
  std::string text;
  bool was_utf8 = true;
};

/// Escapes control characters, bytes that are not UTF-8, and the characters of `special`.
Escaped escape(std::string_view text, std::u32string_view special) {
  Escaped escaped;
  while (!text.empty()) {
    const std::string_view before = text;
    const std::optional<char32_t> code = take_character(text);
    if (!code) {
      escaped.text += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      escaped.was_utf8 = false;
      text.remove_prefix(1);
    } else if (*code < 0x20 || (*code >= 0x7f && *code < 0xa0)) {
      escaped.text += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(*code));
    } else {
      if (special.find(*code) != std::u32string_view::npos) escaped.text += '\\';
      escaped.text += before.substr(0, before.size() - text.size());
    }
  }
  return escaped;
}

/// In the largest unit that leaves a whole number.
std::string size_text(double bytes) {
  UnitName best = byte_units.front();
  for (const UnitName& unit : byte_units) {
    if (std::fmod(bytes, unit.factor) == 0 && unit.factor > best.factor) best = unit;
  }
  return fmt::format("{}{}", bytes / best.factor, best.name);
}

}  // namespace

std::string toml_string(std::string_view text) {
  const Escaped escaped = escape(text, U"\"\\");
  if (!escaped.was_utf8) {
    throw InputError(fmt::format("'{}' is not UTF-8, so no config can hold it", escaped.text));
  }
  return '"' + escaped.text + '"';
}

std::string toml_name(std::string_view name) {
  const auto is_bare = [](unsigned char letter) {
    return letter < 0x80 && (std::isalnum(letter) != 0 || letter == '_' || letter == '-');
  };
  return !name.empty() && std::ranges::all_of(name, is_bare) ? std::string(name)
                                                             : toml_string(name);
}

std::string toml_comment(std::string_view text) { return escape(text, U"").text; }

std::string toml_number(double number) {
  // A TOML integer above 2^53 is not read as a float.
  return number < 0x1p53 ? fmt::format("{}", number) : fmt::format("{:.16e}", number);
}

std::string toml_rounded(double number) { return fmt::format("{:.15g}", number); }

std::string toml_bytes(std::uint64_t bytes) {
  return toml_string(size_text(static_cast<double>(bytes)));
}

std::string toml_bytes_per_second(double bytes_per_second) {
  return toml_string(size_text(bytes_per_second) + "/s");
}

std::string toml_share(double share) { return toml_string(toml_rounded(100 * share) + '%'); }

std::string toml_list(const std::vector<std::string>& values) {
  return fmt::format("[{}]", fmt::join(values, ", "));
}

std::string toml_table(const std::vector<std::string>& entries) {
  return fmt::format("{{ {} }}", fmt::join(entries, ", "));
}

}  // namespace yoke::detail
