#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "each/items.hpp"

namespace yoke::tools {

/// What the calls that have succeeded printed, in a file for each below checkpoint.dir. A call may
/// take hours and have side effects, so it is saved as it ends, and not with the next checkpoint.
/// The file's name is a digest of the command, the working folder and the item.
class FinishedCalls {
 public:
  /// Throws InputError if the folder cannot be made.
  /// Takes the files out of `items` that have been made since the run first began, with a notice,
  /// since its calls may have written them.
  FinishedCalls(const std::string& checkpoint_dir, const std::vector<std::string>& command,
                std::vector<EachItem>& items);

  bool has(std::size_t item) const { return std::filesystem::exists(files_[item]); }
  std::string printed_by(std::size_t item) const;
  void add(std::size_t item, const std::string& printed) const;
  /// Those of other commands and items stay.
  void remove() const;

 private:
  void pass_over_new_files(std::vector<EachItem>& items) const;

  std::filesystem::path folder_;
  /// Has the first run's items, each followed by a NUL.
  std::filesystem::path listing_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace yoke::tools
