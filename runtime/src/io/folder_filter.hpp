#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace yoke::detail {

/// Decides which of the names that a folder or a pattern leads to are data.
class FolderFilter {
 public:
  explicit FolderFilter(bool keeps_empty_markers) : keeps_empty_markers_(keeps_empty_markers) {}

  /// False for hidden names, for what Hadoop, Spark and macOS leave beside data, and as
  /// admits_own() is. Throws InputError for the log of a table whose files are not all current.
  bool admits(const std::filesystem::path& path);
  /// False only for what this run itself prints to or reports in.
  bool admits_own(const std::filesystem::path& path);
  /// One line for all that was passed over, once in a run for each `listed` path.
  void print_notice(const std::string& listed) const;

 private:
  bool keeps_empty_markers_;
  std::vector<std::string> passed_over_;
};

/// Throws InputError if `folder` is a table whose log says which of its files count.
void refuse_logged_table(const std::filesystem::path& folder);

}  // namespace yoke::detail
