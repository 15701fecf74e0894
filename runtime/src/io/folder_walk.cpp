#include "io/folder_walk.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include "io/local_file.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

class FolderWalk {
 public:
  FolderWalk(const fs::path& top, FolderFilter& filter) : filter_(filter), last_seen_(top) {
    try {
      for (fs::path above = fs::canonical(top); above.has_relative_path();)
        visited_.insert(above = above.parent_path());
      // Links come last, so that a folder that can be reached without one keeps its own name.
      for (links_.insert(top); !links_.empty();) read(links_.extract(links_.begin()).value());
    } catch (const fs::filesystem_error& error) {
      cannot_read(last_seen_.native(), error.code().message());
    }
  }

  std::vector<std::string> sorted_files() && {
    std::ranges::sort(files_);
    return std::move(files_);
  }

 private:
  void read(const fs::path& folder) {
    last_seen_ = folder;
    if (!visited_.insert(fs::canonical(folder)).second) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      last_seen_ = entry.path();
      if (!filter_.admits(entry.path())) continue;
      std::error_code broken;
      if (entry.is_regular_file(broken)) {
        files_.push_back(entry.path());
      } else if (!entry.is_symlink()) {
        if (entry.is_directory()) read(entry.path());
      } else if (entry.is_directory(broken)) {
        links_.insert(entry.path());
      } else if (broken) {
        cannot_read(last_seen_.native(), "the link cannot be followed: " + broken.message());
      }
    }
  }

  FolderFilter& filter_;
  fs::path last_seen_;
  std::set<fs::path> visited_;
  /// To folders that are yet to be read.
  std::set<fs::path> links_;
  std::vector<std::string> files_;
};

}  // namespace

std::vector<std::string> files_below(const std::string& folder, FolderFilter& filter) {
  return FolderWalk(folder, filter).sorted_files();
}

}  // namespace yoke::detail
