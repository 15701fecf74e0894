#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/json/lines.hpp"

namespace yoke::detail::json {

/// Finds wanted fields in one object after another. "a.b" is the field "b" of the object "a", or a
/// field with a dot in its name.
class FieldFinder {
 public:
  /// Names a path.
  using PathId = std::uint32_t;

  /// Before the first search.
  PathId want(const std::string& path);

  /// Returns false if the fields of `object` cannot be told, and fault() then says why.
  bool search(dom::object object);
  const std::string& fault() const { return fault_; }
  /// What the last search found, unless that is null.
  std::optional<dom::element> found(PathId path) const {
    const Path& known = paths_[path];
    if (known.found_in_search != searches_ || known.value.is_null()) return std::nullopt;
    return known.value;
  }

 private:
  static constexpr PathId no_path = ~PathId{0};
  struct Path {
    std::string text;
    /// Whether a wanted path goes on from here.
    bool has_children = false;
    std::uint64_t found_in_search = 0;
    dom::element value{};
  };
  /// The lines of a file mostly have the same keys in the same order.
  struct Guess {
    PathId parent = no_path;
    std::string key{};
    PathId path = no_path;
    /// The key's first bytes.
    std::uint64_t head = 0;
    /// Whether the key only resembles the end of `path`, and is not wanted itself.
    bool is_lookalike = false;
  };

  PathId add(const std::string& path);

  Guess guess_for(PathId parent, std::string_view key) const;
  void search_below(PathId parent, dom::object object);
  void note_repeat(PathId path);
  void check_lookalikes();

  std::vector<Path> paths_;
  std::unordered_map<std::string, PathId> ids_;
  std::unordered_map<std::string, PathId> ids_by_folded_text_;
  /// By the order in which a search meets keys.
  std::vector<Guess> guesses_;
  std::size_t keys_met_ = 0;
  std::uint64_t searches_ = 0;
  bool has_lookalikes_ = false;
  std::string fault_;
};

}  // namespace yoke::detail::json
