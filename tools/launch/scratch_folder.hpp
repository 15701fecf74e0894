#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace yoke::tools {

/// A private folder, made at first use and removed with all that it holds. It is in /tmp, since
/// mpirun splits a path at commas and $TMPDIR may have one.
class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() {
    if (!path_.empty()) return path_;
    std::string name = "/tmp/yoke-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot make a folder in /tmp");
    return path_ = name;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace yoke::tools
