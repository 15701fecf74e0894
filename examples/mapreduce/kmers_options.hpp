#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

struct KmersOptions {
  std::vector<std::string> paths;
  /// From 1 to 32.
  std::uint32_t k = 0;
  bool canonical = false;
};

/// Throws yoke::InputError, and returns nothing after it has printed --help.
std::optional<KmersOptions> parse_kmers_options(const std::vector<std::string>& args);
