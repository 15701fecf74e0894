#include "io/csv/names.hpp"

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cwchar>
#include <cwctype>
#include <iterator>

#include <fmt/core.h>

#include "base/console.hpp"
#include "io/csv/cells.hpp"

namespace yoke::detail::csv {

std::string folded(std::string_view name) {
  // Where the system lacks this locale it is null, which changes nothing: only ASCII is folded.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  std::string key;
  for (name = trimmed(name); !name.empty();) {
    std::mbstate_t state{};
    wchar_t letter = 0;
    std::size_t bytes = std::mbrtowc(&letter, name.data(), name.size(), &state);
    if (bytes == 0 || bytes > name.size()) {
      key += name.substr(0, bytes = 1);
    } else if (std::iswspace(static_cast<wint_t>(letter)) != 0 || letter == L'\u00a0') {
      if (!key.ends_with(' ')) key += ' ';
    } else {
      char encoded[8];
      const auto upper = static_cast<wchar_t>(std::towupper(static_cast<wint_t>(letter)));
      key.append(encoded, std::wcrtomb(encoded, upper, &state));
    }
    name.remove_prefix(bytes);
  }
  ::uselocale(before);
  return key;
}

NameIndex::NameIndex(const std::vector<std::string>& header) : header_(header) {
  for (std::uint32_t i = 0; i < header.size(); ++i) by_folded_name_[folded(header[i])].push_back(i);
}

std::vector<std::uint32_t> NameIndex::find(std::string_view name) const {
  if (const auto alike = by_folded_name_.find(folded(name)); alike != by_folded_name_.end()) {
    std::vector<std::uint32_t> exact = alike->second;
    std::erase_if(exact, [&](std::uint32_t i) { return header_[i] != trimmed(name); });
    return exact.empty() ? alike->second : exact;
  }
  std::uint32_t number = 0;
  if (is_column_number(name)) std::from_chars(name.data() + 1, name.data() + name.size(), number);
  if (number == 0 || number > header_.size()) return {};
  return {number - 1};
}

bool is_column_number(std::string_view name) {
  return name.size() > 1 && name.front() == '#' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

void add_new_names(const std::vector<std::string>& names, std::vector<std::string>& all) {
  const std::vector<std::string> known = all;
  const NameIndex index(known);
  std::ranges::copy_if(names, std::back_inserter(all),
                       [&](const std::string& name) { return index.find(name).empty(); });
}

std::string list_names(const std::vector<std::string>& header,
                       const std::vector<std::string>& types) {
  const std::size_t listed = std::min<std::size_t>(header.size(), 30);
  std::string list;
  for (std::size_t i = 0; i < listed; ++i) {
    list += (i > 0 ? ", " : "") + shown(header[i]);
    if (!types.empty()) list += fmt::format(" ({})", printable(types[i]));
  }
  if (listed < header.size()) list += fmt::format(" and {} more", header.size() - listed);
  return list;
}

}  // namespace yoke::detail::csv
