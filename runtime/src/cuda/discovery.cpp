#include "cuda/discovery.hpp"

#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace yoke::detail {
namespace {

std::string uuid_of(const cudaDeviceProp& gpu) {
  const std::span bytes(reinterpret_cast<const unsigned char*>(&gpu.uuid), sizeof gpu.uuid);
  const auto digits = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(bytes.subspan(first, count), ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", digits(0, 4), digits(4, 2), digits(6, 2), digits(8, 2),
                     digits(10, 6));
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
    gpus.push_back({uuid_of(properties), properties.name, ordinal, pci_id_of(properties),
                    properties.totalGlobalMem});
  }
  return gpus;
}

}  // namespace yoke::detail
