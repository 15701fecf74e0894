#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "device/place.hpp"

namespace yoke::detail {

enum class DeviceKind : std::uint8_t { cpu, cuda, emulated };

constexpr std::string_view name_of(DeviceKind kind) {
  return kind == DeviceKind::cpu ? "cpu" : kind == DeviceKind::cuda ? "cuda" : "emulated";
}

struct DeviceInfo {
  std::string name;
  DeviceKind kind{};
  /// Host threads that take batches side by side.
  std::uint32_t threads = 1;
  /// Of a GPU. The MIG parts of one card share it.
  std::string pci_id{};
  /// Of a GPU.
  std::string uuid{};
  /// What a `model:` selector sees: a GPU's name without its ordinal, and any other device's name.
  std::string model{};
  /// Its limit, after devices.memory.
  std::uint64_t memory_bytes = 0;
  /// Where its threads may run, and a GPU's NUMA node. Empty for an emulated device.
  Place place{};
  /// RankResources::work_bytes of its rank.
  std::uint64_t work_bytes = 0;
  /// shuffle.memory of its rank.
  std::uint64_t shuffle_bytes = 0;

  void fields(auto& archive) {
    archive(name, kind, threads, pci_id, uuid, model, memory_bytes, place, work_bytes,
            shuffle_bytes);
  }
};

}  // namespace yoke::detail
