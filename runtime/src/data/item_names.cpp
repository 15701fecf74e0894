#include "data/item_names.hpp"

#include <fmt/core.h>

namespace yoke::detail {

std::uint64_t line_of(Position position, const SourceCore& source) {
  return position.file < source.files().size() ? source.lines_at({position}).at(0) : 0;
}

std::string name_item(Position position, const std::vector<std::string>& files,
                      std::uint64_t line) {
  if (position.file == unlocated_file) return "an item";
  if (position.file >= files.size()) return fmt::format("item {}", position.index);
  if (line == offset_is_row)
    return fmt::format("the item in row {} of '{}'", position.offset + 1, files[position.file]);
  return fmt::format("the item at byte {} of '{}'{}", position.offset, files[position.file],
                     line > 0 ? fmt::format(" (line {})", line) : "");
}

std::string describe_bad_row(const BadRow& row, const std::vector<std::string>& files,
                             std::uint64_t line) {
  const Position position = row.position;
  if (position.file >= files.size())
    return fmt::format("position {}: {}", position.index, row.cause);
  if (line == offset_is_row)
    return fmt::format("'{}' row {}: {}", files[position.file], position.offset + 1, row.cause);
  return fmt::format("'{}' {} {}: {}", files[position.file], line > 0 ? "line" : "byte",
                     line > 0 ? line : position.offset, row.cause);
}

}  // namespace yoke::detail
