#include "io/json/survey.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "io/csv/names.hpp"
#include "io/csv/sample.hpp"
#include "io/json/field_writer.hpp"

namespace yoke::detail::json {

void Survey::add(const SourceCore& lines, ItemRange bytes) {
  const auto note_object = [&](Position, dom::object object) {
    has_objects_ = true;
    add_fields("", object);
  };
  const auto note_fault = [&](Position, std::string cause) {
    if (!first_fault_) first_fault_ = std::move(cause);
  };
  parse_lines(lines, bytes, {note_object, note_fault});
}

void Survey::add(const Survey& later) {
  for (const Field& found : later.fields_) {
    Field* const field = note(found.path);
    if (field == nullptr) continue;
    field->types.insert(found.types.begin(), found.types.end());
    field->kinds.insert(found.kinds.begin(), found.kinds.end());
  }
  if (!first_fault_) first_fault_ = later.first_fault_;
  has_objects_ |= later.has_objects_;
  is_cut_short_ |= later.is_cut_short_;
}

Survey::Field* Survey::note(const std::string& path) {
  constexpr std::uint64_t most_path_bytes = std::uint64_t{16} << 20;
  if (const auto known = places_.find(path); known != places_.end()) return &fields_[known->second];
  is_cut_short_ |= fields_.size() == csv::most_columns || path_bytes_ > most_path_bytes;
  if (is_cut_short_) return nullptr;
  path_bytes_ += path.size();
  places_.emplace(path, fields_.size());
  return &fields_.emplace_back(Field{path});
}

void Survey::add_fields(const std::string& prefix, dom::object object) {
  using Kind = TableField::Kind;
  for (const auto [key, value] : object) {
    const std::string path = prefix + std::string(key);
    Field* const field = note(path);
    if (field == nullptr || value.is_null()) continue;
    field->types.insert(type_name(value));
    for (const Kind kind :
         {Kind::text, Kind::text_list, Kind::number, Kind::maybe_number, Kind::number_list}) {
      if (suits(value, kind)) field->kinds.insert(kind);
    }
    if (dom::object below; value.get(below) == simdjson::SUCCESS) add_fields(path + '.', below);
  }
}

const Survey::Field* Survey::find(const std::string& path) const {
  const auto known = places_.find(path);
  return known != places_.end() ? &fields_[known->second] : nullptr;
}

std::vector<std::string> Survey::names() const {
  std::vector<std::string> names;
  for (const Field& field : fields_) {
    if (field.types != std::set<std::string_view>{"object"}) names.push_back(field.path);
  }
  return names;
}

std::string Survey::list() const {
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (const Field& field : fields_) {
    names.push_back(field.path);
    types.push_back(field.types.empty() ? "null" : fmt::to_string(fmt::join(field.types, " or ")));
  }
  return csv::list_names(names, types);
}

}  // namespace yoke::detail::json
