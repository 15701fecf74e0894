#include "data/item_names.hpp"

#include <fmt/core.h>

namespace yoke::detail {

std::string name_item(Position position, const SourceCore& source) {
  if (position.file == unlocated_file) return "an item";
  const std::vector<std::string> files = source.files();
  if (position.file >= files.size()) return fmt::format("item {}", position.index);
  const std::uint64_t line = source.lines_at({position}).at(0);
  return fmt::format("the item at byte {} of '{}'{}", position.offset, files[position.file],
                     line > 0 ? fmt::format(", line {},", line) : "");
}

std::string describe_bad_row(const BadRow& row, const SourceCore& source) {
  const std::vector<std::string> files = source.files();
  const Position position = row.position;
  if (position.file >= files.size())
    return fmt::format("position {}: {}", position.index, row.cause);
  const std::uint64_t line = source.lines_at({position}).at(0);
  return fmt::format("'{}' {} {}: {}", files[position.file], line > 0 ? "line" : "byte",
                     line > 0 ? line : position.offset, row.cause);
}

}  // namespace yoke::detail
