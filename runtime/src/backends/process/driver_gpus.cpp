#include "backends/process/driver_gpus.hpp"

#include <array>
#include <cstddef>

#include <dlfcn.h>

#include "device/gpu_uuid.hpp"

namespace yoke::detail {
namespace {

/// A CUdevice is an int, and so is a CUresult, which is 0 for success.
class CudaDriver {
 public:
  explicit CudaDriver(void* library) : library_(library) {}

  template <class... Args>
  int status_of(const char* name, Args... args) const {
    void* const function = ::dlsym(library_, name);
    if (function == nullptr)
      throw Error(fmt::format("NVIDIA's driver is too old to have {}", name));
    return reinterpret_cast<int (*)(Args...)>(function)(args...);
  }
  void check(const char* name, int status) const {
    if (status == 0) return;
    const char* cause = nullptr;
    status_of("cuGetErrorString", status, &cause);
    throw Error(fmt::format("{} failed: {}", name, cause != nullptr ? cause : "an unknown error"));
  }
  void call(const char* name, auto... args) const { check(name, status_of(name, args...)); }

 private:
  void* library_;
};

GpuInfo describe_gpu(const CudaDriver& driver, int ordinal) {
  int device = 0;
  driver.call("cuDeviceGet", &device, ordinal);
  const auto attribute = [&](int which) {
    int value = 0;
    driver.call("cuDeviceGetAttribute", &value, which, device);
    return value;
  };
  constexpr int pci_bus = 33;
  constexpr int pci_device = 34;
  constexpr int pci_domain = 50;

  std::array<char, 256> name{};
  driver.call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  std::array<char, 16> own{};
  std::array<char, 16> card{};
  driver.call("cuDeviceGetUuid_v2", own.data(), device);
  driver.call("cuDeviceGetUuid", card.data(), device);
  std::size_t memory_bytes = 0;
  driver.call("cuDeviceTotalMem_v2", &memory_bytes, device);
  return {uuid_text(own, card), name.data(), ordinal,
          fmt::format("{:04x}:{:02x}:{:02x}.0", attribute(pci_domain), attribute(pci_bus),
                      attribute(pci_device)),
          memory_bytes};
}

}  // namespace

std::vector<GpuInfo> gpus_of_driver() {
  constexpr int stub_library = 34;
  constexpr int no_device = 100;
  // Never closed: the driver starts threads of its own.
  void* const library = ::dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) return {};
  const CudaDriver driver(library);
  const int status = driver.status_of("cuInit", 0U);
  if (status == no_device || status == stub_library) return {};
  driver.check("cuInit", status);

  int count = 0;
  driver.call("cuDeviceGetCount", &count);
  std::vector<GpuInfo> gpus;
  gpus.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) gpus.push_back(describe_gpu(driver, ordinal));
  return gpus;
}

}  // namespace yoke::detail
