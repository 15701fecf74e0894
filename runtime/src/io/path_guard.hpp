#pragma once

#include <filesystem>
#include <optional>

#include "io/child.hpp"
#include "io/local_file.hpp"

namespace yoke::detail {

/// Removes a temporary file or folder if this process dies while the guard lives. A shell does so
/// when a pipe from this process closes. Where none can be started, the path is left.
class PathGuard {
 public:
  explicit PathGuard(const std::filesystem::path& path);

  /// Whether that process is the shell of some guard. An orphaned one ends once its path is gone.
  static bool is_shell(pid_t process);

 private:
  Descriptor lifeline_;
  /// Killed before the lifeline closes.
  std::optional<Child> shell_;
};

}  // namespace yoke::detail
