#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace yoke::tools {

struct EachRequest {
  /// One of these two names the items.
  std::vector<std::string> paths;
  std::optional<std::string> lines_file;
  std::optional<std::uint32_t> cores;
  std::vector<std::string> command;
};

}  // namespace yoke::tools
