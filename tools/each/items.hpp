#pragma once

#include <string>
#include <vector>

#include "each/request.hpp"

namespace yoke::tools {

struct EachItem {
  /// What "{}" stands for.
  std::string text;
  /// Of the file that it names. 0 for a line.
  std::uint64_t bytes = 0;
  /// Changes with that file.
  std::string stamp{};
};

/// On the driver's thread. Throws InputError.
std::vector<EachItem> list_items(const EachRequest& request);

}  // namespace yoke::tools
