#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/path_guard.hpp"

namespace yoke::detail {

/// Names sort in the order of their parts, of which there are at most this many.
inline constexpr std::uint64_t most_parts = 100'000;
std::string name_of_part(std::uint64_t index, std::string_view extension);

inline bool names_folder(const std::string& output) { return output.ends_with('/'); }

/// The files of an output: itself, or the parts of a folder. None if that cannot be listed.
std::vector<std::string> files_of_output(const std::string& output);

/// A folder of parts on its way to `name`. Until commit() it has a hidden name, and what is at
/// `name` stays as it is.
class OutputFolder {
 public:
  /// Throws InputError, also if a folder is there that has anything but the parts of an earlier
  /// run.
  explicit OutputFolder(std::string name);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  /// Where the parts go.
  const std::filesystem::path& partial_path() const { return partial_path_; }
  /// Marks the folder as whole, and puts it in the place of the old one. Throws Error.
  void commit();

 private:
  void check_replaceable() const;
  void swap_with_old();

  std::string name_;
  std::filesystem::path final_path_;
  std::filesystem::path partial_path_;
  std::optional<PathGuard> guard_;
};

}  // namespace yoke::detail
