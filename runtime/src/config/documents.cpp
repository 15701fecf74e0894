#include "config/documents.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/encoding.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t nowhere = std::string::npos;
constexpr std::size_t most_config_bytes = std::size_t{16} << 20;
/// toml++ limits the nesting of values, but recurses once for each name of a dotted key.
constexpr std::size_t most_key_names = 16;
/// Its time grows with the square of these.
constexpr std::size_t most_tables = 50'000;

/// Reads a pipe as well as a file.
std::string read_text(const std::string& path) {
  const auto fail = [&](const std::string& cause) {
    throw InputError(fmt::format("cannot read the config '{}': {}", path, cause));
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) fail("it is a folder");
  std::string text;
  std::array<char, 4096> piece{};
  while (file.read(piece.data(), piece.size()).gcount() > 0) {
    text.append(piece.data(), static_cast<std::size_t>(file.gcount()));
    if (text.size() > most_config_bytes) fail("it is larger than 16 MiB");
  }
  return text;
}

/// In UTF-8, with LF or CRLF, as TOML wants it.
std::string plain_text(const std::string& path, std::string text) {
  if (const Encoding encoding = encoding_of(text); encoding != Encoding::utf8) {
    Utf8Converter converter(path, name_of(encoding));
    text = converter.convert(text);
    converter.finish();
  }
  if (text.starts_with(utf8_mark)) text.erase(0, utf8_mark.size());
  if (text.find('\n') == nowhere) std::ranges::replace(text, '\r', '\n');
  return text;
}

bool is_quote(char letter) { return letter == '"' || letter == '\''; }

/// The place of the last byte of the string that opens at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const bool is_long = text.substr(at).starts_with(std::string(3, quote));
  const std::string closing(is_long ? 3 : 1, quote);
  for (at += closing.size(); at < text.size() && !text.substr(at).starts_with(closing); ++at) {
    if (quote == '"' && text[at] == '\\') ++at;
  }
  return is_long ? std::min(text.find_first_not_of(quote, at), text.size()) - 1 : at;
}

/// Refuses what would overflow the stack of toml++, or keep it for hours.
void check_limits(std::string_view text, std::string_view origin) {
  std::size_t tables = 0;
  std::size_t dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '.') ++dots;
    if (letter == '=') tables += dots;
    if (letter == ']') tables += dots + 1;
    if (dots >= most_key_names || tables > most_tables) {
      throw InputError(
          fmt::format("{}:{}: {}", origin, std::ranges::count(text.substr(0, at), '\n') + 1,
                      tables > most_tables ? "there are more than 50,000 tables and lists"
                                           : "a key has more than 16 names"));
    }
    if (std::string_view("=,[]{}\n").find(letter) != nowhere) dots = 0;
    if (letter == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (is_quote(letter)) at = end_of_string(text, at);
  }
}

/// A table of one entry. A value that is not TOML is a bare string.
toml::table single_entry(const std::string& key, const std::string& value) {
  // Only a table or a further line can hold keys; a bare string may have any dots.
  if (value.find_first_of("{\n") != nowhere) check_limits(value, "--yoke-set");
  try {
    toml::table parsed = toml::parse("value = " + value);
    if (parsed.size() == 1) {
      toml::table result;
      parsed["value"].visit([&](auto& node) { result.insert(key, std::move(node)); });
      return result;
    }
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): a bare string follows
  }
  return toml::table{{key, value}};
}

/// The first '=' that is not inside a quoted name.
std::size_t find_equals(const std::string& assignment) {
  for (std::size_t i = 1; i < assignment.size() && assignment[i] != '='; ++i) {
    if (assignment[i - 1] != '.' || !is_quote(assignment[i])) continue;
    const std::size_t close = assignment.find(assignment[i], i + 1);
    if (close == nowhere) break;
    if (assignment.find('=', i) < close) return assignment.find('=', close);
    i = close;
  }
  return assignment.find('=');
}

/// Takes the quotes off a key's last name, as in balance.weights."Tesla K80".
std::string unquoted(const std::string& key) {
  if (key.empty() || !is_quote(key.back())) return key;
  const std::size_t dot = key.find(std::string{'.', key.back()});
  if (dot == nowhere || dot + 2 == key.size()) return key;
  return key.substr(0, dot + 1) + key.substr(dot + 2, key.size() - dot - 3);
}

/// In PATTERN.KEY, the key is the last two names, as every key of a host is.
std::size_t end_of_host_pattern(const std::string& text) {
  const std::size_t last = text.rfind('.');
  if (last == nowhere || last == 0) return nowhere;
  return std::min(last, text.rfind('.', last - 1));
}

std::size_t end_of_job_name(const std::string& text) {
  const std::size_t end =
      std::min({text.find(".balance."), text.find(".profiles."), text.find(".faults.")});
  return end != nowhere ? end : text.find('.');
}

/// Tables whose names the user chooses, as in [host."PATTERN"].
struct NamedTables {
  std::string_view key;
  std::string_view placeholder;
  /// A shell may have eaten the quotes around a name that has dots of its own.
  std::size_t (*end_of_bare_name)(const std::string&);

  /// Splits NAME.KEY.
  std::pair<std::string, std::string> split(const std::string& text) const {
    if (!text.empty() && is_quote(text[0])) {
      const std::size_t end = text.find(std::string{text[0], '.'}, 1);
      if (end != nowhere) return {text.substr(1, end - 1), text.substr(end + 2)};
    } else if (const std::size_t end = end_of_bare_name(text); end != nowhere) {
      return {text.substr(0, end), text.substr(end + 1)};
    }
    throw InputError(fmt::format("--yoke-set: '{0}.{1}' must have the form {0}.\"{2}\".KEY", key,
                                 text, placeholder));
  }
};

constexpr std::array<NamedTables, 2> named_tables{
    {{"host", "PATTERN", end_of_host_pattern}, {"job", "NAME", end_of_job_name}}};

}  // namespace

toml::table parse_file(const std::string& path) {
  try {
    const std::string text = plain_text(path, read_text(path));
    check_limits(text, path);
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(
        fmt::format("{}:{}: {}", path, error.source().begin.line, error.description()));
  }
}

toml::table parse_assignment(const std::string& assignment) {
  const std::size_t equals = find_equals(assignment);
  if (equals == nowhere || equals == 0) {
    throw InputError(fmt::format("--yoke-set needs key=value, not '{}'", assignment));
  }
  const std::string key = assignment.substr(0, equals);
  const std::string value = assignment.substr(equals + 1);
  for (const NamedTables& tables : named_tables) {
    if (!key.starts_with(std::string(tables.key) + '.')) continue;
    const auto [name, inner_key] = tables.split(key.substr(tables.key.size() + 1));
    return toml::table{{tables.key, toml::table{{name, single_entry(unquoted(inner_key), value)}}}};
  }
  return single_entry(unquoted(key), value);
}

}  // namespace yoke::detail
