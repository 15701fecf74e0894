#include "launch/host_list.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <sstream>

#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <yoke/api/error.hpp>

#include "tooling/basics.hpp"
#include "tooling/ranks.hpp"

namespace yoke::tools {
namespace {

bool is_host_name(std::string_view name) {
  const auto is_allowed = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("._-@:").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  return !name.empty() && name.front() != '-' && std::ranges::all_of(name, is_allowed);
}

/// Of the words that Open MPI knows after a host's name.
bool is_host_setting(std::string_view word) {
  constexpr std::array<std::string_view, 10> numbers{
      "slots",     "count",     "cpu",       "max_slots", "max-slots",
      "slots_max", "slots-max", "max_count", "max_cpu",   "port"};
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string_view key = word.substr(0, equals);
  const std::string_view value = word.substr(equals + 1);
  if (key == "username" || key == "user_name" || key == "user-name") return is_host_name(value);
  return std::ranges::count(numbers, key) > 0 && value.size() < 9 &&
         value.find_first_not_of("0123456789") == std::string_view::npos &&
         value.find_first_not_of('0') != std::string_view::npos;
}

/// "slots = 1" is one word.
std::vector<std::string> words_of_host_line(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream stream(line.substr(0, std::min(line.find('#'), line.find("//"))));
  for (std::string word; stream >> word;) {
    if (!words.empty() && (word.starts_with('=') || words.back().ends_with('='))) {
      words.back() += word;
    } else {
      words.push_back(word);
    }
  }
  return words;
}

/// Empty for one that is not of IPv4.
std::optional<in_addr_t> ipv4_address(const sockaddr* address) {
  if (address == nullptr || address->sa_family != AF_INET) return std::nullopt;
  return reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr;
}

}  // namespace

HostList parse_host_file(std::string_view text, const std::string& path) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw InputError(fmt::format("the host file '{}' is in UTF-16; save it as UTF-8", path));
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  HostList hosts;
  std::istringstream lines{std::string(text)};
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    const std::vector<std::string> words = words_of_host_line(line);
    if (words.empty()) continue;
    const auto refuse = [&](const std::string& word, const char* expected) {
      throw InputError(fmt::format("{}:{}: '{}' is not {}; write each line as 'NAME slots=1'", path,
                                   number, detail::printable(word), expected));
    };
    if (!is_host_name(words.front())) refuse(words.front(), "a host's name");
    Host& host = hosts.emplace_back(Host{words.front(), words.front()});
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
      if (!is_host_setting(*word)) refuse(*word, "a setting of a host");
      host.entry += ' ' + *word;
    }
  }
  if (hosts.empty()) throw InputError(fmt::format("the host file '{}' names no host", path));
  return hosts;
}

std::optional<HostList> parse_host_option(const std::string& value) {
  HostList hosts;
  std::istringstream entries(value);
  for (std::string entry; std::getline(entries, entry, ',');) {
    hosts.push_back({entry.substr(0, entry.find(':')), entry});
    if (!is_host_name(hosts.back().name)) return std::nullopt;
  }
  return hosts.empty() ? std::nullopt : std::optional(hosts);
}

bool is_this_machine(const std::string& name) {
  const std::string host = name.substr(name.find('@') + 1);
  const auto first_label = [](const std::string& full) { return full.substr(0, full.find('.')); };
  if (host == "localhost" || first_label(host) == first_label(detail::host_name())) return true;
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> found_owner(found, ::freeaddrinfo);
  ifaddrs* own = nullptr;
  if (::getifaddrs(&own) != 0) return false;
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> own_owner(own, ::freeifaddrs);
  for (; found != nullptr; found = found->ai_next) {
    const std::optional<in_addr_t> address = ipv4_address(found->ai_addr);
    for (const ifaddrs* link = own; address && link != nullptr; link = link->ifa_next) {
      if (address == ipv4_address(link->ifa_addr)) return true;
    }
  }
  return false;
}

std::set<std::string> names_in(const HostList& hosts) {
  std::set<std::string> names;
  for (const Host& host : hosts) names.insert(host.name);
  return names;
}

std::string joined_entries(const HostList& hosts, char separator) {
  std::string text;
  for (const Host& host : hosts) {
    if (!text.empty()) text += separator;
    text += host.entry;
  }
  return text;
}

}  // namespace yoke::tools
