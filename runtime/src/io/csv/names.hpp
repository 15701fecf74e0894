#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace yoke::detail::csv {

/// A key that is equal for names that differ only in case and in runs of white space.
std::string folded(std::string_view name);

/// Finds columns in a header.
class NameIndex {
 public:
  /// `header` is trimmed, and outlives this.
  explicit NameIndex(const std::vector<std::string>& header);

  /// The columns, from 0, with just that name; or else with that name but for case and white space;
  /// or else for "#3" the third.
  std::vector<std::uint32_t> find(std::string_view name) const;

 private:
  const std::vector<std::string>& header_;
  std::unordered_map<std::string, std::vector<std::uint32_t>> by_folded_name_;
};

/// Whether it has the form "#3".
bool is_column_number(std::string_view name);

/// Adds those of a later file's `names` that no name in `all` selects.
void add_new_names(const std::vector<std::string>& names, std::vector<std::string>& all);

/// The first few, for a message. `types` has one for each, or none.
std::string list_names(const std::vector<std::string>& header,
                       const std::vector<std::string>& types = {});

}  // namespace yoke::detail::csv
