#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::tools {

/// A line of a host file, or an entry of --host.
struct Host {
  std::string name;
  /// As mpirun is to get it, such as "big slots=1" or "big:1".
  std::string entry;

  auto operator<=>(const Host&) const = default;
};

/// The first gets rank 0. A name may come more than once.
using HostList = std::vector<Host>;

/// Takes comments, CRLF and a byte order mark. Throws InputError, naming `path` and the line, and
/// if there is no host.
HostList parse_host_file(std::string_view text, const std::string& path);
/// The value of --host. Nothing if it does more than name hosts, as "^a" and "+n1" do.
std::optional<HostList> parse_host_option(const std::string& value);

/// Whether `name` is this machine's name, or resolves to one of its addresses.
bool is_this_machine(const std::string& name);

std::set<std::string> names_in(const HostList& hosts);
/// Each entry, with `separator` between them.
std::string joined_entries(const HostList& hosts, char separator);

}  // namespace yoke::tools
