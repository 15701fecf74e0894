#include "io/parquet/partitions.hpp"

#include <charconv>
#include <filesystem>
#include <string_view>

namespace yoke::detail::parquet {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* const digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

}  // namespace

std::vector<Partition> partitions_of(const std::string& file) {
  std::vector<Partition> partitions;
  for (const std::filesystem::path& folder : std::filesystem::path(file).parent_path()) {
    const std::string_view name = folder.native();
    const std::size_t equals = name.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    const std::string_view value = name.substr(equals + 1);
    const bool is_null = value == "__HIVE_DEFAULT_PARTITION__";
    const std::string key = percent_decoded(name.substr(0, equals));
    std::erase_if(partitions, [&](const Partition& outer) { return outer.key == key; });
    partitions.push_back({key, is_null ? std::nullopt : std::optional(percent_decoded(value))});
  }
  return partitions;
}

std::filesystem::path top_of_partitions(const std::string& file) {
  std::filesystem::path folder = std::filesystem::absolute(file).lexically_normal().parent_path();
  while (folder.filename().native().find('=') != std::string::npos) folder = folder.parent_path();
  return folder;
}

}  // namespace yoke::detail::parquet
