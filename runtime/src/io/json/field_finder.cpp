#include "io/json/field_finder.hpp"

#include <cstring>
#include <span>

#include <fmt/core.h>

#include "io/csv/cells.hpp"
#include "io/csv/names.hpp"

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
  ids_by_folded_text_.emplace(csv::folded(path), known->second);
  return known->second;
}

[[gnu::noinline]] FieldFinder::Guess FieldFinder::guess_for(PathId parent,
                                                            std::string_view key) const {
  const std::string text = (parent == no_path ? "" : paths_[parent].text + '.').append(key);
  Guess guess{parent, std::string(key), no_path, head_of(key)};
  if (const auto known = ids_.find(text); known != ids_.end()) {
    guess.path = known->second;
  } else if (const auto alike = ids_by_folded_text_.find(csv::folded(text));
             alike != ids_by_folded_text_.end()) {
    guess.path = alike->second;
    guess.is_lookalike = true;
  }
  return guess;
}

bool FieldFinder::search(dom::object object) {
  ++searches_;
  keys_met_ = 0;
  fault_.clear();
  search_below(no_path, object);
  if (has_lookalikes_) [[unlikely]]
    check_lookalikes();
  return fault_.empty();
}

[[gnu::noinline]] void FieldFinder::note_repeat(PathId path) {
  fault_ = fmt::format("the field {} is there twice", csv::shown(paths_[path].text));
}

/// "t" and "T" may be two fields, so the one is neither taken for the other nor passed over.
[[gnu::noinline]] void FieldFinder::check_lookalikes() {
  has_lookalikes_ = false;
  for (const Guess& guess : std::span(guesses_).first(keys_met_)) {
    if (!guess.is_lookalike || paths_[guess.path].found_in_search == searches_) continue;
    fault_ = fmt::format("the field {} is absent, and {} is there; spell them alike, or read both",
                         csv::shown(paths_[guess.path].text), csv::shown(guess.key));
  }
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
    if (guess.is_lookalike) [[unlikely]] {
      has_lookalikes_ = true;
      continue;
    }
    Path& path = paths_[guess.path];
    if (path.found_in_search == searches_) note_repeat(guess.path);
    path.found_in_search = searches_;
    path.value = field.value();
    if (path.has_children && path.value.is_object())
      search_below(guess.path, path.value.get_object().value_unsafe());
  }
}

}  // namespace yoke::detail::json
