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

namespace yoke::detail {
namespace {

constexpr std::size_t nowhere = std::string::npos;
constexpr std::size_t most_config_bytes = std::size_t{16} << 20;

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
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail("it is UTF-16, and TOML must be UTF-8; save it as that");
  }
  return text;
}

/// A table of one entry. A value that is not TOML is a bare string.
toml::table single_entry(const std::string& key, const std::string& value) {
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

bool is_quote(char letter) { return letter == '"' || letter == '\''; }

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
    return toml::parse(read_text(path));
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
