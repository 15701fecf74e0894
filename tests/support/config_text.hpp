#pragma once

// Loads a config from its text.

#include <string>
#include <vector>

#include <yoke/api/error.hpp>

#include "config/settings.hpp"
#include "support/temp_folder.hpp"

namespace yoke::detail {

inline Settings load(const std::string& file, const std::vector<std::string>& assignments = {}) {
  return load_settings({test::TempFolder().write("c.toml", file)}, assignments);
}

inline std::string error_of(const std::string& file,
                            const std::vector<std::string>& assignments = {}) {
  try {
    load(file, assignments);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace yoke::detail
