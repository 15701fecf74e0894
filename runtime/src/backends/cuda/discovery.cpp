#include "backends/cuda/discovery.hpp"

#include <optional>

#include <fmt/format.h>

#include "device/gpu_uuid.hpp"

namespace yoke::detail {
namespace {

/// As CUDA 12 declares it, or null. Linking the driver would stop programs on nodes that have none.
template <class Function>
Function* find_in_driver(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 13000
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  if (status == cudaSuccess) return reinterpret_cast<Function*>(function);
  cudaGetLastError();
  return nullptr;
}

/// The MIG parts of a card may all have the card's UUID in their properties. Only
/// cuDeviceGetUuid_v2, which the name has meant since CUDA 11.4, promises each its own.
std::optional<cudaUUID_t> own_uuid_of(int ordinal) {
  // A CUdevice is an int, and so is a CUresult, which is 0 for success.
  const auto get_device = find_in_driver<int(int*, int)>("cuDeviceGet");
  const auto get_uuid = find_in_driver<int(cudaUUID_t*, int)>("cuDeviceGetUuid");
  if (get_device == nullptr || get_uuid == nullptr) return std::nullopt;
  int device = 0;
  cudaUUID_t uuid{};
  if (get_device(&device, ordinal) != 0 || get_uuid(&uuid, device) != 0) return std::nullopt;
  return uuid;
}

std::string uuid_of(int ordinal, const cudaDeviceProp& gpu) {
  const cudaUUID_t uuid = own_uuid_of(ordinal).value_or(gpu.uuid);
  return uuid_text(uuid.bytes, gpu.uuid.bytes);
}

/// A GPU is function 0 of its card.
std::string pci_id_of(const cudaDeviceProp& gpu) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", gpu.pciDomainID, gpu.pciBusID, gpu.pciDeviceID);
}

}  // namespace

cudaDeviceProp properties_of(int ordinal) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "describing a GPU");
  return properties;
}

std::vector<GpuInfo> discover_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  // With no driver at all, CUDA gives the error that it gives for one that is too old.
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (status == cudaErrorNoDevice || (status != cudaSuccess && driver_version == 0)) return {};
  check_cuda(status, "starting CUDA");

  std::vector<GpuInfo> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, ordinal) != cudaSuccess) {
      // Opening it will fail too, and give the reason without costing the rank its other GPUs.
      cudaGetLastError();
      const std::string name = fmt::format("GPU #{}", ordinal);
      gpus.push_back({name, name, ordinal, "", 0});
      continue;
    }
    gpus.push_back({uuid_of(ordinal, properties), properties.name, ordinal, pci_id_of(properties),
                    properties.totalGlobalMem});
  }
  return gpus;
}

}  // namespace yoke::detail
