#include "rank/start_up.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "backends/process/backend.hpp"
#include "base/short_list.hpp"
#include "base/watchdog.hpp"
#include "job/registry.hpp"
#include "master/device_pool.hpp"
#include "rank/start_up_talk.hpp"
#include "worker/open_devices.hpp"

namespace yoke::detail {
namespace {

/// All ranks have just left MPI_Init together, and have nothing to do but say hello.
constexpr double hello_seconds = 8;
/// Starting CUDA on a node of many GPUs can take a minute.
constexpr double set_up_seconds = 300;

/// One `T` from each rank that is not lost, by rank. `on_late` throws, or gives up on the rank.
template <class T>
std::map<Rank, T> gather(Messenger& messenger, StartUpTalk& talk, T own, double patience_seconds,
                         const std::function<void(Rank)>& on_late) {
  std::map<Rank, T> gathered;
  gathered.emplace(master_rank, std::move(own));
  const TimePoint deadline = seconds_after(Clock::now(), patience_seconds);
  for (std::uint32_t next = 1; next < messenger.rank_count();) {
    if (gathered.contains(Rank{next}) || messenger.is_lost(Rank{next})) {
      ++next;
      continue;
    }
    const bool late = Clock::now() > deadline;
    std::optional<Received> received = talk.receive();
    if (received && std::holds_alternative<T>(received->message)) {
      gathered.emplace(received->from, std::get<T>(std::move(received->message)));
    } else if (!received && late) {
      on_late(Rank{next});
    }
  }
  std::erase_if(gathered, [&](const auto& entry) { return messenger.is_lost(entry.first); });
  return gathered;
}

/// Hello keeps its layout, so the build id is the last line of the signature.
constexpr std::string_view build_line_start = "build ";

Hello own_hello(const std::string& program) {
  Hello hello{protocol_version, host_name(), program, program_signature()};
  hello.signature.push_back(std::string(build_line_start) + program_build_id());
  return hello;
}

/// Empty if the two are the same program, though perhaps not the same build.
std::string difference(const Hello& first, const Hello& other, std::size_t other_rank) {
  if (first.protocol != other.protocol) {
    return fmt::format("they were built with different versions of yoke (protocols {} and {})",
                       first.protocol, other.protocol);
  }
  const auto only_in = [](const Hello& one, const Hello& another, std::size_t rank) {
    for (const std::string& line : one.signature) {
      if (line.starts_with(build_line_start) || std::ranges::count(another.signature, line) > 0)
        continue;
      return fmt::format("only rank {} has this {}", rank, line.substr(0, line.find('\t')));
    }
    return std::string();
  };
  const std::string here = only_in(first, other, 0);
  return here.empty() ? only_in(other, first, other_rank) : here;
}

void require_one_build(const std::map<Rank, Hello>& hellos) {
  const Hello& first = hellos.at(master_rank);
  std::vector<Rank> others;
  std::set<std::string> hosts;
  for (const auto& [rank, hello] : hellos) {
    if (hello.signature == first.signature) continue;
    others.push_back(rank);
    hosts.insert(hello.host);
  }
  if (others.empty()) return;
  const Hello& other = hellos.at(others.front());
  throw InputError(fmt::format(
      "ranks are running different builds, '{}' on {} rank 0 and '{}' on {} rank {}{}; copy one "
      "build of the program, and of any library that holds its jobs, to every host",
      first.program, first.host, other.program, other.host, index_of(others.front()),
      others.size() == 1 ? ""
                         : fmt::format(" ({} ranks differ from rank 0, on {})", others.size(),
                                       short_list(hosts))));
}

void send_settings(Messenger& messenger, const Settings& settings, const Roster& roster) {
  std::map<std::string, Parcel> by_host;
  for (std::uint32_t rank = 1; rank < messenger.rank_count(); ++rank) {
    Parcel& encoded = by_host[roster.hosts[rank]];
    if (!encoded.head) encoded = encode(settings.for_host(roster.hosts[rank]));
    messenger.send(Rank{rank}, encoded);
  }
}

std::vector<ExcludedDevice> excluded_devices(const std::vector<Inventory>& inventories) {
  std::vector<ExcludedDevice> excluded;
  std::set<std::pair<std::string, std::string>> listed;
  for (const Inventory& inventory : inventories) {
    for (const DeviceInfo& device : inventory.excluded) {
      if (listed.emplace(inventory.host, device.uuid.empty() ? device.name : device.uuid).second) {
        excluded.push_back({device, inventory.host});
      }
    }
  }
  return excluded;
}

[[noreturn]] void fail_for_gpus(const Settings& settings, std::uint32_t wanted,
                                std::uint32_t opened, const std::string& where) {
  const char* advice = !settings.emulated.empty() ? "emulated devices do not count"
                       : gpu_backend() == nullptr && !process_backend()
                           ? "this program has no GPU code; build it with nvcc"
                           : "check the driver, CUDA_VISIBLE_DEVICES and `yoke devices`";
  throw Error(fmt::format("devices.min_gpus asks for {} GPU{} {}, but {} opened; {}", wanted,
                          wanted == 1 ? "" : "s", where, opened, advice));
}

}  // namespace

void give_up_on_master(Messenger& messenger, const Heartbeats& heartbeats) {
  messenger.give_up_on(master_rank);
  throw RankLost("rank 0 " + silent_for(heartbeats, master_rank));
}

std::string silent_for(const Heartbeats& heartbeats, Rank rank) {
  return fmt::format("has been silent for {} s (faults.rank_timeout_seconds)",
                     heartbeats.limit_seconds(rank));
}

Roster greet_workers(Messenger& messenger, const std::string& program) {
  StartUpTalk talk(messenger, nullptr, {});
  const auto hellos = gather(messenger, talk, own_hello(program), hello_seconds, [](Rank rank) {
    throw RankLost(
        fmt::format("rank {} did not answer within {} s of starting: it has died, is frozen, or "
                    "runs a different program",
                    index_of(rank), hello_seconds));
  });
  Roster roster;
  for (const auto& [rank, hello] : hellos) {
    roster.hosts.push_back(hello.host);
    const std::string differs = difference(hellos.at(master_rank), hello, index_of(rank));
    if (differs.empty()) continue;
    throw InputError(fmt::format(
        "ranks are running different programs, '{}' on {} rank 0 and '{}' on {} rank {}: {}",
        program, roster.hosts.front(), hello.program, hello.host, index_of(rank), differs));
  }
  require_one_build(hellos);
  return roster;
}

Settings set_up_cluster(Messenger& messenger, Heartbeats& heartbeats,
                        const std::function<Settings()>& configure, const OpenDevices& open,
                        RunReport& report) {
  StartUpTalk talk(messenger, &heartbeats, [&](Rank rank) {
    give_up_on(rank, silent_for(heartbeats, rank), messenger, report);
  });
  const std::string hangs =
      fmt::format("did not open its devices in {} s; its GPU driver may hang", set_up_seconds);
  const auto on_late = [&](Rank rank) { give_up_on(rank, hangs, messenger, report); };
  const auto on_own_devices = [&](const std::function<void()>& work) {
    const Watchdog watchdog(set_up_seconds, report.roster.place_of(master_rank) + ' ' + hangs);
    talk.wait_for(work);
  };

  Settings settings;
  talk.wait_for([&] { settings = configure(); });
  heartbeats.set_timeout(settings.rank_timeout_seconds);
  send_settings(messenger, settings, report.roster);
  const Settings own_settings = settings.for_host(report.roster.hosts.front());
  Ready own;
  std::vector<Inventory> inventories(1);
  on_own_devices([&] {
    inventories[0] = take_inventory(own_settings, master_rank, messenger.rank_count(), own.notices);
  });
  std::vector<Rank> ranks;
  for (auto& [rank, inventory] :
       gather(messenger, talk, std::exchange(inventories, {})[0], set_up_seconds, on_late)) {
    ranks.push_back(rank);
    inventories.push_back(std::move(inventory));
  }
  report.roster.excluded = excluded_devices(inventories);
  const std::vector<Share> shares = divide_nodes(inventories);
  for (std::size_t i = 1; i < shares.size(); ++i) messenger.send(ranks[i], shares[i]);
  on_own_devices([&] { open(own_settings, shares[0], own); });

  for (const auto& [rank, ready] :
       gather(messenger, talk, std::move(own), set_up_seconds, on_late)) {
    for (std::uint32_t local = 0; local < ready.devices.size(); ++local) {
      report.roster.devices.push_back({ready.devices[local], rank, local});
    }
    for (const std::string& notice : ready.notices) {
      report.notify({.text = report.roster.place_of(rank) + ": " + notice, .rank = rank});
    }
  }
  return settings;
}

void require_devices(const Settings& settings, const Roster& roster) {
  std::map<std::string, std::uint32_t> gpus_by_host;
  for (const std::string& host : roster.hosts) gpus_by_host[host] = 0;
  std::uint32_t gpus = 0;
  for (const ClusterDevice& device : roster.devices) {
    if (device.info.kind != DeviceKind::cuda) continue;
    ++gpus_by_host[roster.hosts[index_of(device.rank)]];
    ++gpus;
  }
  for (const auto& [host, opened] : gpus_by_host) {
    const std::uint32_t wanted = settings.for_host(host).min_host_gpus;
    if (opened < wanted) fail_for_gpus(settings, wanted, opened, "on " + host);
  }
  if (gpus < settings.min_gpus) fail_for_gpus(settings, settings.min_gpus, gpus, "in all");

  if (!roster.devices.empty()) return;
  throw InputError(roster.excluded.empty()
                       ? "no rank has a device: devices.cpu_threads is 0, and no GPU can be used"
                       : "no rank has a device: devices.include and devices.exclude leave none "
                         "that can be used");
}

std::optional<int> join_cluster(Messenger& messenger, Heartbeats& heartbeats,
                                const std::string& program, const OpenDevices& open) {
  messenger.send(master_rank, own_hello(program));
  StartUpTalk talk(messenger, &heartbeats, [&](Rank) { give_up_on_master(messenger, heartbeats); });
  const auto on_own_devices = [&](const std::function<void()>& work) {
    // By then the master has given up on this rank.
    const Watchdog watchdog(3 * set_up_seconds, host_name() + ": its GPU driver hangs");
    talk.wait_for(work);
  };
  Settings settings;
  Ready ready;
  while (true) {
    std::optional<Received> received = talk.receive();
    if (!received) continue;
    if (std::holds_alternative<RankGone>(received->message)) throw GivenUpOn();
    if (const auto* shutdown = std::get_if<Shutdown>(&received->message))
      return shutdown->exit_code;
    if (const auto* share = std::get_if<Share>(&received->message)) {
      on_own_devices([&] { open(settings, *share, ready); });
      // Before Ready, the master has only these two to say.
      if (std::optional<Received> late = talk.receive()) {
        if (const auto* shutdown = std::get_if<Shutdown>(&late->message))
          return shutdown->exit_code;
        throw GivenUpOn();
      }
      messenger.send(master_rank, std::move(ready));
      return std::nullopt;
    }
    settings = std::get<Settings>(std::move(received->message));
    heartbeats.set_timeout(settings.rank_timeout_seconds);
    Inventory inventory;
    on_own_devices([&] {
      inventory = take_inventory(settings, messenger.rank(), messenger.rank_count(), ready.notices);
    });
    messenger.send(master_rank, std::move(inventory));
  }
}

}  // namespace yoke::detail
