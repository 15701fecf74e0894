#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <yoke/api/table_columns.hpp>

#include "io/json/lines.hpp"

namespace yoke::detail::json {

/// The fields that some lines have, with nested ones by their paths.
class Survey {
 public:
  struct Field {
    std::string path;
    /// As type_name() gives them.
    std::set<std::string_view> types{};
    /// The kinds of column that one of its values, other than null, can be read as.
    std::set<TableField::Kind> kinds{};
  };

  /// Adds the lines that start in `bytes` of a source of lines.
  void add(const SourceCore& lines, ItemRange bytes);
  /// Adds what `later` has found after these lines.
  void add(const Survey& later);

  bool has_objects() const { return has_objects_; }
  /// Why the first bad line is one.
  const std::optional<std::string>& first_fault() const { return first_fault_; }
  /// Whether there were too many fields to keep.
  bool is_cut_short() const { return is_cut_short_; }
  const Field* find(const std::string& path) const;
  /// Less the objects, whose own fields stand for them.
  std::vector<std::string> names() const;
  /// The first few with their types, for a message.
  std::string list() const;

 private:
  Field* note(const std::string& path);
  void add_fields(const std::string& prefix, dom::object object);

  std::vector<Field> fields_;
  std::unordered_map<std::string, std::size_t> places_;
  std::uint64_t path_bytes_ = 0;
  std::optional<std::string> first_fault_;
  bool has_objects_ = false;
  bool is_cut_short_ = false;
};

}  // namespace yoke::detail::json
