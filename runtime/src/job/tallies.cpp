#include "job/tallies.hpp"

#include <fmt/core.h>

#include "data/item_names.hpp"

namespace yoke::detail {

void Tallies::count(Span<std::uint64_t> amounts) {
  for (std::size_t counter = amounts.size(); counter-- > 0;) {
    if (amounts[counter] == 0) continue;
    if (counters.size() <= counter) counters.resize(counter + 1);
    counters[counter] += amounts[counter];
  }
}

void Tallies::absorb(const Tallies& other) {
  count(other.counters);
  set_aside.insert(set_aside.end(), other.set_aside.begin(), other.set_aside.end());
}

std::string describe(const SetAside& item, const std::vector<std::string>& files,
                     std::uint64_t line) {
  if (!item.code) return describe_bad_row(item.row, files, line);
  return fmt::format("{} called emit.fail({})", name_item(item.row.position, files, line),
                     *item.code);
}

std::string describe(const SetAside& item, const SourceCore& input) {
  return describe(item, input.files(), line_of(item.row.position, input));
}

std::string too_many_failed(std::uint64_t max_failed_items) {
  return fmt::format("more items failed than max_failed_items allows ({})", max_failed_items);
}

}  // namespace yoke::detail
