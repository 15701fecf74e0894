#include "each/items.hpp"

#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include <yoke/api/file_sources.hpp>

#include "tooling/basics.hpp"
#include "tooling/processes.hpp"

namespace yoke::tools {
namespace {

std::vector<EachItem> lines_of(const std::string& file) {
  std::vector<EachItem> items;
  const auto lines = numbered_lines(file);
  for (const auto& [number, line] : lines.collect()) {
    const std::string text(line.begin(), line.end());
    if (text.find('\0') != std::string::npos)
      throw InputError(
          fmt::format("'{}' line {}: an argument cannot hold a NUL byte", file, number));
    if (text.find_first_not_of(" \t") != std::string::npos) items.push_back({text});
  }
  return items;
}

EachItem item_for_file(const std::string& path) {
  std::error_code error;
  const std::uint64_t bytes = std::filesystem::file_size(path, error);
  if (error) detail::cannot_read(path, error.message());
  const auto modified = std::filesystem::last_write_time(path, error).time_since_epoch().count();
  // A command must not take a file's name for an option.
  return {path.starts_with('-') ? "./" + path : path, bytes, fmt::format("{} {}", bytes, modified)};
}

}  // namespace

std::vector<EachItem> list_items(const EachRequest& request) {
  if (request.lines_file) return lines_of(*request.lines_file);
  std::vector<EachItem> items;
  for (const std::string& path : request.paths) {
    if (std::error_code no_folder; !std::filesystem::is_directory(path, no_folder)) {
      items.push_back(item_for_file(path));
      continue;
    }
    detail::FolderFilter filter(false);
    for (const std::string& file : detail::files_below(path, filter))
      items.push_back(item_for_file(file));
    filter.print_notice(path);
  }
  return items;
}

}  // namespace yoke::tools
