#include "base/type_names.hpp"

#include <string_view>

#include <boost/core/demangle.hpp>

namespace yoke::detail {

namespace {

/// The last place of `mark` outside angle brackets.
std::size_t find_outermost(std::string_view name, char mark) {
  int depth = 0;
  for (std::size_t i = name.size(); i-- > 0;) {
    if (name[i] == '>') ++depth;
    if (name[i] == '<') --depth;
    if (name[i] == mark && depth == 0) return i;
  }
  return std::string_view::npos;
}

std::string shortened(std::string_view name) {
  if (!name.starts_with("yoke::detail::Chain<") &&
      !name.starts_with("yoke::detail::PreparedChain<"))
    return std::string(name.substr(find_outermost(name, ':') + 1));
  std::string_view jobs = name.substr(name.find('<') + 1);
  jobs.remove_suffix(jobs.ends_with(" >") ? 2 : 1);
  const std::size_t comma = find_outermost(jobs, ',');
  return shortened(jobs.substr(0, comma)) + '+' + shortened(jobs.substr(comma + 2));
}

}  // namespace

std::string full_name(const std::type_info& type) { return boost::core::demangle(type.name()); }

std::string short_name(const std::type_info& type) { return shortened(full_name(type)); }

}  // namespace yoke::detail
