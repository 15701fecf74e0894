#include "io/folder_filter.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "io/input_notices.hpp"
#include "io/local_file.hpp"
#include "io/own_output.hpp"

namespace yoke::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::array table_logs{"_delta_log"sv, ".hoodie"sv};

bool is_marker(std::string_view name) {
  constexpr std::array markers{"_SUCCESS"sv,       "_temporary"sv,       "_logs"sv,
                               "_metadata"sv,      "_common_metadata"sv, "_spark_metadata"sv,
                               "_partition.lst"sv, "__MACOSX"sv,         "Icon\r"sv,
                               "Thumbs.db"sv,      "desktop.ini"sv};
  // Databricks' commit protocol puts a transaction's number after these.
  const auto is_numbered = [&](std::string_view prefix) {
    return name.starts_with(prefix) &&
           name.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
  };
  return name.starts_with('.') || std::ranges::count(markers, name) > 0 ||
         is_numbered("_started_") || is_numbered("_committed_") ||
         is_numbered("_committed_vacuum") || name.ends_with("_$folder$") ||
         name.ends_with("._COPYING_");
}

}  // namespace

void refuse_logged_table(const std::filesystem::path& folder) {
  for (const std::string_view log : table_logs) {
    if (std::error_code no_log; !std::filesystem::exists(folder / log, no_log)) continue;
    cannot_read(folder.native(),
                "it is a Delta Lake or Hudi table, whose folder also holds rows that were deleted; "
                "export the table as Parquet");
  }
}

bool FolderFilter::admits(const std::filesystem::path& path) {
  const std::string name = path.filename();
  if (std::ranges::count(table_logs, name) > 0) refuse_logged_table(path.parent_path());
  std::error_code no_file;
  if (!is_marker(name) || (keeps_empty_markers_ && std::filesystem::file_size(path, no_file) == 0))
    return admits_own(path);
  passed_over_.push_back(path);
  return false;
}

bool FolderFilter::admits_own(const std::filesystem::path& path) {
  if (note_found_input(path)) return true;
  passed_over_.push_back(path);
  return false;
}

void FolderFilter::print_notice(const std::string& listed) const {
  if (passed_over_.empty()) return;
  const std::size_t more = passed_over_.size() - 1;
  print_notice_once(
      listed,
      fmt::format("'{}': passing over '{}'{}; hidden names, markers and this run's own output "
                  "are not data",
                  listed, std::ranges::min(passed_over_),
                  more > 0 ? fmt::format(" and {} more", more) : ""));
}

}  // namespace yoke::detail
