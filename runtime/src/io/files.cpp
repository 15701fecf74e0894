#include "io/files.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <yoke/api/error.hpp>

#include "io/file_requests.hpp"
#include "io/file_route.hpp"

namespace yoke::detail {
namespace {

/// The spools that this thread has listed, and that no dataset has adopted.
thread_local std::map<std::pair<Rank, FileId>, std::shared_ptr<FileRoute>> unadopted;

using HostsPtr = std::shared_ptr<Hosts>;

void forget_dropped_listings(Hosts& hosts) {
  std::erase_if(hosts.borrowed_listings, [&](const BorrowedListing& it) {
    if (!it.lease.expired()) return false;
    ask_to_forget(hosts, it.holder, it.listing);
    return true;
  });
}

std::string spill_folder(const HostsPtr& hosts) {
  if (hosts) return hosts->spill_folder();
  const char* const temporary = std::getenv("TMPDIR");
  return temporary != nullptr && *temporary != '\0' ? temporary : "/var/tmp";
}

/// The HOST of HOST:/PATH, or else nothing.
std::string host_in(const std::string& path) {
  const std::size_t slash = path.find('/');
  if (slash == std::string::npos || slash < 2 || path[slash - 1] != ':') return "";
  return exists_literally(path) || exists_literally(path.substr(0, slash))
             ? ""
             : path.substr(0, slash - 1);
}

/// The first rank on the host. Its name may lack the domain, on either side.
Rank rank_on(const HostsPtr& hosts, const std::string& host, const std::string& path) {
  if (!hosts) cannot_read(path, "only the driver's own thread can name a host's files");
  const std::vector<std::string>& names = hosts->host_names();
  const auto same = [](const std::string& left, const std::string& right) {
    return ::strcasecmp(left.c_str(), right.c_str()) == 0;
  };
  auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return same(name, host); });
  if (found != names.end()) return static_cast<Rank>(found - names.begin());

  const auto bare = [](const std::string& name) { return name.substr(0, name.find('.')); };
  const auto fits = [&](const std::string& name) {
    return same(bare(name), host) || same(name, bare(host));
  };
  found = std::ranges::find_if(names, fits);
  if (found != names.end() && std::ranges::none_of(names, [&](const std::string& name) {
        return fits(name) && name != *found;
      })) {
    return static_cast<Rank>(found - names.begin());
  }
  cannot_read(
      path,
      fmt::format("there is no such file, and no one host of this run is '{}'; the hosts are {}",
                  host, fmt::join(std::set(names.begin(), names.end()), ", ")));
}

std::vector<FileEntry> list_own(const HostsPtr& hosts, const std::vector<std::string>& paths,
                                const ListingRules& rules) {
  std::vector<FileEntry> entries;
  for (auto& [entry, file] : list_here(paths, rules, spill_folder(hosts))) {
    entry.route = std::make_shared<FileRoute>(file);
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<FileEntry> list_remote(const HostsPtr& hosts, Rank holder, const std::string& path,
                                   const ListingRules& rules) {
  RemoteListing listing = ask_to_list(*hosts, holder, path, rules);
  const auto lease = std::make_shared<const ListingId>(listing.id);
  hosts->borrowed_listings.push_back({holder, listing.id, lease});
  for (FileEntry& entry : listing.entries) entry.route = std::make_shared<FileRoute>(hosts, lease);
  return std::move(listing.entries);
}

std::vector<FileEntry> list_on_host(const HostsPtr& hosts, const std::string& host,
                                    const std::string& named, const ListingRules& rules) {
  const Rank holder = rank_on(hosts, host, named);
  const std::string path = named.substr(host.size() + 1);
  std::vector<FileEntry> entries;
  try {
    entries = holder == hosts->rank() ? list_own(hosts, {path}, rules)
                                      : list_remote(hosts, holder, path, rules);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", host, error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", host, error.what()));
  }
  for (FileEntry& entry : entries) {
    entry.name = host + ':' + entry.name;
    entry.place.is_private = true;
  }
  return entries;
}

std::vector<FileEntry> list(const HostsPtr& hosts, const std::vector<std::string>& paths,
                            ListingRules rules) {
  if (hosts) {
    forget_dropped_listings(*hosts);
    rules.as_in_old_checkpoint = hosts->resumes_old_checkpoint();
  }
  std::vector<FileEntry> files;
  const auto add = [&](std::vector<FileEntry> more) {
    std::ranges::move(more, std::back_inserter(files));
  };
  // Neighbouring paths are listed together, to be unpacked side by side.
  std::vector<std::string> own;
  for (const std::string& path : paths) {
    if (const std::string host = host_in(path); host.empty()) {
      own.push_back(path);
    } else {
      add(list_own(hosts, std::exchange(own, {}), rules));
      add(list_on_host(hosts, host, path, rules));
    }
  }
  add(list_own(hosts, own, rules));
  for (const FileEntry& file : files) {
    if (file.place.path.empty()) unadopted[{file.place.holder, file.place.id}] = file.route;
    if (file.codec) file.route->spill_folder = spill_folder(hosts);
  }
  return files;
}

}  // namespace

std::vector<FileEntry> list_files(const Paths& paths, Content content,
                                  const std::string& encoding) {
  return list(drivers_hosts, paths.list(), {.content = content, .encoding = encoding});
}

FileEntry find_file(const std::string& name) {
  return list(drivers_hosts, {name}, {.content = Content::bytes, .single_file = true}).front();
}

void adopt(const std::vector<FileEntry>& files) {
  for (const FileEntry& file : files) unadopted.erase({file.place.holder, file.place.id});
}

ListedFiles ListedFiles::of(const SourceCore& source) {
  ListedFiles listed;
  source.add_listed_files(listed);
  return listed;
}

void ListedFiles::connect(const std::shared_ptr<Hosts>& hosts) const {
  for (const FileEntry& file : files) {
    file.route->connect(hosts, file.place);
    if (file.codec) file.route->spill_folder = hosts->spill_folder();
  }
}

std::vector<std::string> names_of(const std::vector<FileEntry>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const FileEntry& file : files) names.push_back(file.name);
  return names;
}

}  // namespace yoke::detail
