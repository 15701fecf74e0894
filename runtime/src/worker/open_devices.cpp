#include "worker/open_devices.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "backends/cpu/cpu_device.hpp"
#include "backends/emulated/emulated_engine.hpp"
#include "backends/process/process_device.hpp"
#include "base/process_limits.hpp"
#include "job/registry.hpp"
#include "node/binding.hpp"
#include "node/topology.hpp"

namespace yoke::detail {
namespace {

DeviceInfo describe_cpu() { return {.name = "cpu", .kind = DeviceKind::cpu, .model = "cpu"}; }

DeviceInfo describe(const EmulatedSpec& spec, const Settings& settings) {
  return {.name = spec.name,
          .kind = DeviceKind::emulated,
          .model = spec.name,
          .memory_bytes = settings.memory.value_or(MemoryLimit{}).of(spec.memory_bytes)};
}

DeviceInfo describe(const GpuInfo& gpu, const Settings& settings) {
  return {.name = fmt::format("{} #{}", gpu.name, gpu.ordinal),
          .kind = DeviceKind::cuda,
          .pci_id = gpu.pci_id,
          .uuid = gpu.uuid,
          .model = gpu.name,
          .memory_bytes = settings.memory.value_or(default_gpu_memory).of(gpu.memory_bytes),
          .place = {.memory = gpu.near.memory}};
}

bool is_admitted(const DeviceInfo& device, const Settings& settings) {
  return settings.filter.admits({host_name(), device.model, device.uuid});
}

bool is_on_rank(const EmulatedSpec& spec, Rank rank, std::uint32_t rank_count) {
  return spec.rank % rank_count == index_of(rank);
}

/// For one of `devices` whose readers may run on `cores`.
ReaderLimits reader_limits(const Settings& settings, const Share& share, std::size_t devices,
                           std::size_t cores) {
  // Buffers are rounded up, and results wait beside the input.
  constexpr std::uint64_t host_bytes_per_read_byte = 16;
  ReaderLimits limits{settings.readers,
                      static_cast<std::uint32_t>(std::max<std::size_t>(cores, 1))};
  limits.most_bytes =
      std::min(limits.most_bytes, share.host_memory_bytes / host_bytes_per_read_byte / devices);
  return limits;
}

ChildPlace child_place(const DeviceInfo& device, const Settings& settings, const Share& share) {
  const auto gpus = static_cast<std::uint32_t>(share.gpus.size());
  return {.device = device,
          .cores = gpus > 0 ? std::max(share.thread_budget / gpus, 1U) : 1,
          .yields_cores = gpus > 0 && device.kind == DeviceKind::cpu,
          .may_bind = settings.bind};
}

std::vector<GpuInfo> find_gpus(std::span<const Core> cores, std::vector<std::string>& notices) {
  std::vector<GpuInfo> gpus;
  try {
    if (process_backend()) {
      gpus = process_backend()->find_gpus();
    } else if (gpu_backend() != nullptr) {
      gpus = gpu_backend()->discover();
    }
    if (gpus.empty()) return gpus;
    const Topology topology = Topology::with_pci_devices();
    for (GpuInfo& gpu : gpus) gpu.near = topology.near(gpu.pci_id, cores);
  } catch (const Error& error) {
    notices.push_back(fmt::format("{} its GPUs: {}", gpus.empty() ? "leaving out" : "cannot locate",
                                  error.what()));
  }
  return gpus;
}

}  // namespace

Inventory take_inventory(const Settings& settings, Rank rank, std::uint32_t rank_count,
                         std::vector<std::string>& notices) {
  Inventory inventory{.host = host_name(),
                      .memory_bytes = host_memory_bytes(),
                      .limits = read_cgroup_limits(),
                      .ulimit_bytes = memory_left_under_ulimit_bytes()};
  const auto admit = [&](const DeviceInfo& device) {
    const bool admitted = is_admitted(device, settings);
    if (!admitted) inventory.excluded.push_back(device);
    return admitted;
  };
  for (const EmulatedSpec& spec : settings.emulated) {
    if (spec.speeds.threads > 0) {
      throw InputError(
          "emulate.threads is only for `yoke simulate`; a real CPU has devices.cpu_threads");
    }
    if (is_on_rank(spec, rank, rank_count)) admit(describe(spec, settings));
  }
  if (!settings.emulated.empty()) return inventory;

  inventory.cores = Topology::of_this_node().allowed_cores();
  for (GpuInfo& gpu : find_gpus(inventory.cores, notices)) {
    if (admit(describe(gpu, settings))) inventory.gpus.push_back(std::move(gpu));
  }
  admit(describe_cpu());
  return inventory;
}

std::vector<std::unique_ptr<Device>> open_devices(
    const Settings& settings, const Share& share, Rank rank, std::uint32_t rank_count,
    const std::function<DeviceContext(std::uint32_t)>& context_for, Ready& ready) {
  std::vector<std::unique_ptr<Device>> devices;
  const auto add = [&](const auto& make, DeviceInfo info,
                       std::optional<EmulatedSpec> emulated = {}) {
    const DeviceContext context = context_for(static_cast<std::uint32_t>(devices.size()));
    std::unique_ptr<Device> device = make(context);
    if (process_backend()) {
      device = make_process_device({process_backend(), child_place(info, settings, share),
                                    std::move(emulated), settings.workload.shape},
                                   std::move(device), context);
    }
    devices.push_back(std::move(device));
    ready.devices.push_back(std::move(info));
  };
  const auto loans = std::make_shared<CoreLoans>();

  for (const EmulatedSpec& spec : settings.emulated) {
    if (!is_on_rank(spec, rank, rank_count)) continue;
    const DeviceInfo info = describe(spec, settings);
    if (!is_admitted(info, settings)) continue;
    const ReaderLimits limits = reader_limits(settings, share, settings.emulated.size(),
                                              ScopedBinding(Place{}).cores().size());
    const auto make = [&](const DeviceContext& context) {
      return make_pipelined_device(make_emulated_engine(spec, settings), {limits, loans}, context);
    };
    add(make, info, spec);
  }
  if (!settings.emulated.empty()) return devices;

  for (const GpuInfo& gpu : share.gpus) {
    try {
      const ScopedBinding binding(settings.bind ? share.feeding_place(gpu) : Place{});
      DeviceInfo info = describe(gpu, settings);
      info.place.cores = binding.cores();
      const ReaderLimits limits =
          reader_limits(settings, share, share.gpus.size(),
                        std::min<std::size_t>(binding.cores().size(), share.thread_budget));
      const auto make = [&](const DeviceContext& context) {
        // Where children have the GPU, the core that would feed it sorts and joins.
        if (process_backend())
          return make_cpu_device(1, share.host_memory_bytes, std::make_shared<CoreLoans>(),
                                 context);
        return make_pipelined_device(gpu_backend()->open(gpu, settings), {limits, loans}, context);
      };
      add(make, info);
    } catch (const Error& error) {
      ready.notices.push_back(fmt::format("leaving out {}: {}", gpu.name, error.what()));
    }
  }

  DeviceInfo cpu = describe_cpu();
  cpu.threads = settings.cpu_threads.value_or(share.cpu_threads(devices.size()));
  if (cpu.threads > 0 && is_admitted(cpu, settings)) {
    const ScopedBinding binding(settings.bind ? share.cpu_place(cpu.threads) : Place{});
    cpu.memory_bytes = settings.memory.value_or(MemoryLimit{}).of(share.host_memory_bytes);
    cpu.place.cores = binding.cores();
    // A number of threads that the user gave is kept to.
    const auto make = [&](const DeviceContext& context) {
      return make_cpu_device(cpu.threads, cpu.memory_bytes,
                             settings.cpu_threads ? std::make_shared<CoreLoans>() : loans, context);
    };
    add(make, cpu);
  }
  return devices;
}

}  // namespace yoke::detail
