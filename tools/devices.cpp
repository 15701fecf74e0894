#include "devices.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "table.hpp"
#include "tooling/ranks.hpp"
#include "tooling/settings.hpp"

namespace yoke::tools {
namespace {

using namespace detail;

/// As taskset takes them: "0-3,8".
std::string core_list(const std::vector<CoreId>& cores) {
  const auto number = [&](std::size_t index) { return static_cast<std::uint32_t>(cores[index]); };
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && number(last + 1) == number(last) + 1) ++last;
    runs.push_back(first == last ? std::to_string(number(first))
                                 : fmt::format("{}-{}", number(first), number(last)));
  }
  return fmt::format("{}", fmt::join(runs, ","));
}

std::string numa_text(const Place& place) {
  return place.memory ? std::to_string(static_cast<std::uint32_t>(*place.memory)) : "";
}

Row used_row(const std::string& host, const ClusterDevice& device) {
  const DeviceInfo& info = device.info;
  return {host,
          std::to_string(index_of(device.rank)),
          std::string(name_of(info.kind)),
          info.name,
          size_text(info.memory_bytes),
          std::to_string(info.threads),
          core_list(info.place.cores),
          numa_text(info.place),
          info.pci_id,
          info.uuid};
}

Row excluded_row(const ExcludedDevice& device) {
  const DeviceInfo& info = device.info;
  return {device.host, "excluded", std::string(name_of(info.kind)), info.model,  "",
          "",          "",         numa_text(info.place),           info.pci_id, info.uuid};
}

std::vector<DeviceIdentity> all_identities(const Roster& roster) {
  std::vector<DeviceIdentity> all;
  all.reserve(roster.hosts.size() + roster.devices.size() + roster.excluded.size());
  // Any rank could have a CPU device.
  for (const std::string& host : roster.hosts) all.push_back({host, "cpu"});
  for (const ClusterDevice& device : roster.devices) {
    all.push_back({roster.hosts[index_of(device.rank)], device.info.model, device.info.uuid});
  }
  for (const auto& [info, host] : roster.excluded) all.push_back({host, info.model, info.uuid});
  return all;
}

}  // namespace

std::string device_table(const Roster& roster) {
  const Row header{"HOST",    "RANK",  "KIND", "NAME", "MEMORY",
                   "THREADS", "CORES", "NUMA", "PCI",  "UUID"};
  std::vector<Row> rows{header};
  auto device = roster.devices.begin();
  for (std::uint32_t rank = 0; rank < roster.hosts.size(); ++rank) {
    const std::size_t rows_before = rows.size();
    for (; device != roster.devices.end() && device->rank == Rank{rank}; ++device) {
      rows.push_back(used_row(roster.hosts[rank], *device));
    }
    if (rows.size() > rows_before) continue;
    rows.emplace_back(Row{roster.hosts[rank], std::to_string(rank), "none"}).resize(header.size());
  }
  for (const ExcludedDevice& excluded : roster.excluded) rows.push_back(excluded_row(excluded));
  return format_table(std::move(rows));
}

std::vector<std::string> device_remarks(const Settings& settings, const Roster& roster) {
  std::set<std::string> remarks;
  if (settings.emulated.empty() && gpu_backend() == nullptr) {
    remarks.insert(
        "this command was built without CUDA, so only Python jobs and `yoke each` can use GPUs");
  }
  const std::set<std::string> hosts(roster.hosts.begin(), roster.hosts.end());
  for (const HostOverride& entry : settings.host_overrides) {
    const auto matches = [&](const std::string& host) { return host_matches(entry.pattern, host); };
    if (std::ranges::any_of(hosts, matches)) continue;
    remarks.insert(fmt::format("[host.\"{}\"] matches no host of this run", entry.pattern));
  }

  const std::vector<DeviceIdentity> devices = all_identities(roster);
  std::set<std::string> checked;
  const auto check = [&](const char* key, const std::vector<Selector>& selectors) {
    for (const Selector& selector : selectors) {
      const std::string remark = fmt::format("'{}' in {} matches no device", selector.text(), key);
      const auto matches = [&](const DeviceIdentity& device) { return selector.matches(device); };
      if (checked.insert(remark).second && std::ranges::none_of(devices, matches)) {
        remarks.insert(remark);
      }
    }
  };
  for (const std::string& host : hosts) {
    const DeviceFilter filter = settings.for_host(host).filter;
    check("devices.include", filter.include);
    check("devices.exclude", filter.exclude);
  }
  return {remarks.begin(), remarks.end()};
}

}  // namespace yoke::tools
