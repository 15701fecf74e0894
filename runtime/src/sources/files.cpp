#include "sources/files.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <yoke/api/error.hpp>

#include "sources/file_requests.hpp"
#include "sources/file_route.hpp"

namespace yoke::detail {
namespace {

/// The spools that this thread has listed, and that no dataset has adopted.
thread_local std::map<std::pair<Rank, FileId>, std::shared_ptr<FileRoute>> unadopted;

/// A listing that another rank keeps for as long as `lease` lives. A lease may end on the loop's
/// thread, which cannot wait for that rank, so it is the next listing that tells it.
struct Borrowed {
  std::weak_ptr<Hosts> hosts;
  Rank holder;
  ListingId listing;
  std::weak_ptr<const void> lease;
};
thread_local std::vector<Borrowed> borrowed;

void forget_dropped_listings() {
  std::erase_if(borrowed, [](const Borrowed& it) {
    if (!it.lease.expired()) return false;
    const std::shared_ptr<Hosts> hosts = it.hosts.lock();
    if (hosts && hosts == current_hosts) ask_to_forget(*hosts, it.holder, it.listing);
    return true;
  });
}

std::string spill_folder() {
  if (current_hosts) return current_hosts->spill_folder();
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
Rank rank_on(const std::string& host, const std::string& path) {
  if (!current_hosts) cannot_read(path, "only the driver's own thread can name a host's files");
  const std::vector<std::string>& names = current_hosts->host_names();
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

std::vector<FileEntry> list_own(const std::vector<std::string>& paths, ListingRules rules) {
  std::vector<FileEntry> entries;
  for (auto& [entry, file] : list_here(paths, rules, spill_folder())) {
    entry.route = std::make_shared<FileRoute>(file);
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<FileEntry> list_remote(Rank holder, const std::string& path, ListingRules rules) {
  RemoteListing listing = ask_to_list(*current_hosts, holder, path, rules);
  const auto lease = std::make_shared<const ListingId>(listing.id);
  borrowed.push_back({current_hosts, holder, listing.id, lease});
  for (FileEntry& entry : listing.entries)
    entry.route = std::make_shared<FileRoute>(current_hosts, lease);
  return std::move(listing.entries);
}

std::vector<FileEntry> list_on_host(const std::string& host, const std::string& named,
                                    ListingRules rules) {
  const Rank holder = rank_on(host, named);
  const std::string path = named.substr(host.size() + 1);
  std::vector<FileEntry> entries;
  try {
    entries = holder == current_hosts->rank() ? list_own({path}, rules)
                                              : list_remote(holder, path, rules);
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

std::vector<FileEntry> list(const std::vector<std::string>& paths, ListingRules rules) {
  forget_dropped_listings();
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
      add(list_own(std::exchange(own, {}), rules));
      add(list_on_host(host, path, rules));
    }
  }
  add(list_own(own, rules));
  for (const FileEntry& file : files) {
    if (file.place.path.empty()) unadopted[{file.place.holder, file.place.id}] = file.route;
  }
  return files;
}

}  // namespace

std::vector<FileEntry> list_files(const Paths& paths, Content content) {
  return list(paths.list(), {content});
}

FileEntry find_file(const std::string& name) {
  return list({name}, {.content = Content::bytes, .single_file = true}).front();
}

void adopt(const std::vector<FileEntry>& files) {
  for (const FileEntry& file : files) unadopted.erase({file.place.holder, file.place.id});
}

FileWitness witness_files(const SourceCore& source, SourceSpec* spec) {
  class NoShipper final : public SourceShipper {
    SourceSpec ship(SourcePtr) override { return {}; }
  } shipper;
  FileWitness witness;
  const struct Watching {
    explicit Watching(FileWitness& it) { file_witness = &it; }
    ~Watching() { file_witness = nullptr; }
  } watching(witness);
  SourceSpec described = source.describe(shipper);
  if (spec != nullptr) *spec = std::move(described);
  return witness;
}

std::vector<std::string> names_of(const std::vector<FileEntry>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const FileEntry& file : files) names.push_back(file.name);
  return names;
}

}  // namespace yoke::detail
