#include "io/json/field_finder.hpp"

#include <cstring>

namespace yoke::detail::json {
namespace {

constexpr std::size_t head_bytes = sizeof(std::uint64_t);

/// `key` must be the parser's, which has padding after it.
std::uint64_t head_of(std::string_view key) {
  std::uint64_t head = 0;
  std::memcpy(&head, key.data(), head_bytes);
  return key.size() >= head_bytes ? head : head & ((std::uint64_t{1} << (8 * key.size())) - 1);
}

}  // namespace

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

[[gnu::noinline]] FieldFinder::Guess FieldFinder::guess_for(PathId parent,
                                                            std::string_view key) const {
  return {parent, std::string(key), look_up(parent, key), head_of(key)};
}

std::optional<std::string_view> FieldFinder::search(dom::object object) {
  ++searches_;
  keys_met_ = 0;
  repeated_ = no_path;
  search_below(no_path, object);
  if (repeated_ == no_path) return std::nullopt;
  return paths_[repeated_].text;
}

[[gnu::flatten, gnu::noinline]] void FieldFinder::search_below(PathId parent, dom::object object) {
  for (auto field = object.begin(), end = object.end(); field != end; ++field) {
    const std::string_view key = field.key();
    if (keys_met_ == guesses_.size()) [[unlikely]]
      guesses_.push_back(guess_for(parent, key));
    Guess& guess = guesses_[keys_met_++];
    if (guess.head != head_of(key) || guess.key.size() != key.size() || guess.parent != parent ||
        (key.size() > head_bytes && guess.key != key)) [[unlikely]]
      guess = guess_for(parent, key);
    if (guess.path == no_path) continue;
    Path& path = paths_[guess.path];
    if (path.found_in_search == searches_) repeated_ = guess.path;
    path.found_in_search = searches_;
    path.value = field.value();
    if (path.has_children && path.value.is_object())
      search_below(guess.path, path.value.get_object().value_unsafe());
  }
}

}  // namespace yoke::detail::json
