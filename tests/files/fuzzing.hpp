#pragma once

// What the fuzz targets share. scripts/fuzz builds and runs them.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/temp_folder.hpp"

namespace yoke::test {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Returns the file's path.
inline std::string save_input(const std::string& name, std::string_view bytes) {
  static const TempFolder folder;
  // ext4 would flush a file that is truncated and written again.
  std::filesystem::remove(folder.path_of(name));
  return folder.write(name, bytes);
}

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong %s\n", what);
  std::abort();
}

}  // namespace yoke::test
