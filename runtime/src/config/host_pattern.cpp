#include "config/host_pattern.hpp"

#include <algorithm>
#include <ranges>

#include <fnmatch.h>

namespace yoke::detail {
namespace {

constexpr std::size_t longest_pattern = 4096;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// "1-4" means the same to Slurm and to a shell, and "12" is left to the shell.
bool is_number_list(std::string_view inside) {
  return inside.find_first_not_of("0123456789,-") == std::string_view::npos &&
         (inside.find(',') != std::string_view::npos ||
          (inside.find('-') != std::string_view::npos && inside.size() > 3));
}

/// A range's numbers are padded with zeros to the width of its first.
bool is_listed(std::string_view digits, std::string_view list) {
  const auto at_most = [](std::string_view low, std::string_view high) {
    return std::pair(low.size(), low) <= std::pair(high.size(), high);
  };
  return std::ranges::any_of(std::views::split(list, ','), [&](auto piece) {
    const std::string_view range(piece.begin(), piece.end());
    const std::string_view first = range.substr(0, range.find('-'));
    const std::string_view last = range.substr(range.find('-') + 1);
    return at_most(first, digits) && at_most(digits, last) &&
           (digits.size() == first.size() || digits.front() != '0');
  });
}

bool name_matches(std::string_view pattern, std::string_view name) {
  for (std::size_t open = pattern.find('['); open != std::string_view::npos;
       open = pattern.find('[', open + 1)) {
    const std::size_t close = pattern.find(']', open);
    const std::string_view list = pattern.substr(open + 1, close - open - 1);
    if (close == std::string_view::npos || !is_number_list(list)) continue;
    for (std::size_t begin = 0; begin < name.size(); ++begin) {
      if (!shell_matches(pattern.substr(0, open), name.substr(0, begin))) continue;
      for (std::size_t end = begin + 1; end <= name.size() && is_digit(name[end - 1]); ++end) {
        if (is_listed(name.substr(begin, end - begin), list) &&
            name_matches(pattern.substr(close + 1), name.substr(end))) {
          return true;
        }
      }
    }
    return false;
  }
  return shell_matches(pattern, name);
}

}  // namespace

bool is_host_pattern(std::string_view pattern) {
  bool in_brackets = false;
  for (const char letter : pattern) {
    if (letter == '[' || letter == ']') {
      if (in_brackets == (letter == '[')) return false;
      in_brackets = !in_brackets;
    } else if (static_cast<unsigned char>(letter) <= ' ' || (letter == ',' && !in_brackets)) {
      return false;
    }
  }
  return !in_brackets && !pattern.empty() && pattern.size() <= longest_pattern;
}

bool host_matches(std::string_view pattern, std::string_view host) {
  return name_matches(pattern, host) || name_matches(pattern, host.substr(0, host.find('.')));
}

bool shell_matches(std::string_view pattern, std::string_view text) {
  return ::fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace yoke::detail
