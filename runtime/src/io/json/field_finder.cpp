#include "io/json/field_finder.hpp"

namespace yoke::detail::json {

FieldFinder::PathId FieldFinder::want(const std::string& path) {
  for (std::size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1)) {
    const PathId parent = add(path.substr(0, dot));
    paths_[parent].has_children = true;
  }
  return add(path);
}

FieldFinder::PathId FieldFinder::add(const std::string& path) {
  const auto [known, is_new] = ids_.emplace(path, static_cast<PathId>(paths_.size()));
  if (is_new) paths_.push_back({path});
  return known->second;
}

FieldFinder::PathId FieldFinder::look_up(PathId parent, std::string_view key) const {
  const auto known =
      ids_.find((parent == no_path ? std::string() : paths_[parent].text + '.').append(key));
  return known != ids_.end() ? known->second : no_path;
}

std::optional<std::string_view> FieldFinder::search(dom::object object) {
  ++searches_;
  keys_met_ = 0;
  repeated_ = no_path;
  search_below(no_path, object);
  if (repeated_ == no_path) return std::nullopt;
  return paths_[repeated_].text;
}

void FieldFinder::search_below(PathId parent, dom::object object) {
  for (const auto [key, value] : object) {
    if (keys_met_ == guesses_.size())
      guesses_.push_back({parent, std::string(key), look_up(parent, key)});
    Guess& guess = guesses_[keys_met_++];
    if (guess.parent != parent || guess.key != key)
      guess = {parent, std::string(key), look_up(parent, key)};
    if (guess.path == no_path) continue;
    Path& path = paths_[guess.path];
    if (path.found_in_search == searches_) repeated_ = guess.path;
    path.found_in_search = searches_;
    path.value = value;
    if (dom::object below; path.has_children && value.get(below) == simdjson::SUCCESS)
      search_below(guess.path, below);
  }
}

}  // namespace yoke::detail::json
