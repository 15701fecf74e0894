#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include <cuda_on_host/control.hpp>

#include "report.hpp"
#include "runtime.hpp"

namespace cuda_on_host {

using detail::Lock;
using Kind = detail::Faults::Kind;

void reset(const Settings& settings) { Lock().reset(settings); }
Settings settings() { return Lock().runtime().settings; }
Counters counters() { return Lock().runtime().counters; }

void fail_allocation(std::uint64_t nth, int device) {
  Lock().runtime().faults.arm(Kind::allocation, nth, device, cudaErrorMemoryAllocation);
}

void fail_host_allocation(std::uint64_t nth) {
  Lock().runtime().faults.arm(Kind::host_allocation, nth, any_device, cudaErrorMemoryAllocation);
}

void fail_launch(std::uint64_t nth, cudaError_t error, int device) {
  Lock().runtime().faults.arm(Kind::launch, nth, device, error);
}

void crash_kernel(std::uint64_t nth, cudaError_t error, int device) {
  Lock().runtime().faults.arm(Kind::kernel, nth, device, error);
}

void hang_kernel(std::uint64_t nth, int device) {
  Lock().runtime().faults.arm(Kind::hung_kernel, nth, device, cudaErrorUnknown);
}

void hang_download(std::uint64_t nth, int device) {
  Lock().runtime().faults.arm(Kind::hung_download, nth, device, cudaErrorUnknown);
}

void hang_nccl_init(int device) { Lock().runtime().nccl.devices_that_hang_joining.insert(device); }

void end_hangs() {
  const Lock lock;
  ++lock.runtime().hangs_ended;
  lock.runtime().nccl.devices_that_hang_joining.clear();
}

void hang_collective(std::uint64_t nth, int device) {
  Lock().runtime().faults.arm(Kind::hung_collective, nth, device, cudaErrorUnknown);
}

void fail_collective(std::uint64_t nth, int device) {
  Lock().runtime().faults.arm(Kind::failed_collective, nth, device, cudaErrorUnknown);
}

void corrupt_collective(std::uint64_t nth, int device) {
  Lock().runtime().faults.arm(Kind::corrupt_collective, nth, device, cudaErrorUnknown);
}

void fail_nccl_init(int device) { Lock().runtime().nccl.devices_that_cannot_join.insert(device); }
void raise_sticky_error(cudaError_t error) { Lock().runtime().sticky_error = error; }
void lose_device(int device) { Lock().runtime().lost_devices.insert(device); }

void remove_kernel_image(int device) { Lock().runtime().devices_without_image.insert(device); }
void empty_kernels(const std::string& word, int device) {
  Lock().runtime().empty_kernels.emplace(word, device);
}
void capture_elsewhere() { Lock().runtime().is_capturing = true; }
void remove_cublas(int device) { Lock().runtime().devices_without_cublas.insert(device); }

namespace detail {
namespace {

template <class Number>
Number parse(const char* name, std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    broken_rule("%s must be a whole number, not '%s'", name, std::string(text).c_str());
  }
  return value;
}

/// Leaves `value` alone, and returns false, if the variable is unset or empty.
template <class Number>
bool read_number(const char* name, Number& value) {
  const char* const variable = std::getenv(name);
  if (variable == nullptr || *variable == '\0') return false;
  value = parse<Number>(name, variable);
  return true;
}

/// From a variable that holds "nth" or "nth:device".
void arm_from(const char* name, Faults& faults, Kind kind, cudaError_t error) {
  const char* const variable = std::getenv(name);
  if (variable == nullptr || *variable == '\0') return;
  const std::string_view text = variable;
  const std::size_t colon = text.find(':');
  const int device = colon == text.npos ? any_device : parse<int>(name, text.substr(colon + 1));
  faults.arm(kind, parse<std::uint64_t>(name, text.substr(0, colon)), device, error);
}

}  // namespace

bool Runtime::is_empty_kernel(std::string_view name, int device) const {
  return std::ranges::any_of(empty_kernels, [&](const auto& planted) {
    const auto& [word, where] = planted;
    return (where == any_device || where == device) && name.find(word) != name.npos;
  });
}

Settings settings_from_environment() {
  Settings chosen;
  read_number("CUDA_ON_HOST_DEVICES", chosen.devices);
  read_number("CUDA_ON_HOST_SEED", chosen.seed);
  read_number("CUDA_ON_HOST_MEMORY_BYTES", chosen.memory_bytes);
  read_number("CUDA_ON_HOST_MULTIPROCESSORS", chosen.multiprocessors);
  read_number("CUDA_ON_HOST_FREE_MILLISECONDS", chosen.free_milliseconds);
  if (int timeout = 0; read_number("CUDA_ON_HOST_KERNEL_TIMEOUT", timeout)) {
    chosen.kernel_timeout = timeout != 0;
  }
  if (int inspect = 1; read_number("CUDA_ON_HOST_INSPECT_STRUCTS", inspect)) {
    chosen.inspect_structs = inspect != 0;
  }
  if (int shared = 0; read_number("CUDA_ON_HOST_SHARED_PCI_ID", shared)) {
    chosen.shared_pci_id = shared != 0;
  }
  if (const char* const mask = std::getenv("CUDA_ON_HOST_VISIBLE_DEVICES")) {
    chosen.visible_devices = mask;
  }
  if (const char* const variable = std::getenv("CUDA_ON_HOST_MODE")) {
    const std::string_view mode = variable;
    if (mode == "eager") {
      chosen.mode = StreamMode::eager;
    } else if (mode != "lazy" && !mode.empty()) {
      broken_rule("CUDA_ON_HOST_MODE must be 'lazy' or 'eager', not '%s'", variable);
    }
  }
  return chosen;
}

void arm_faults_from_environment(Runtime& runtime) {
  const auto arm = [&](const char* name, Kind kind, cudaError_t error) {
    arm_from(name, runtime.faults, kind, error);
  };
  arm("CUDA_ON_HOST_FAIL_ALLOCATION", Kind::allocation, cudaErrorMemoryAllocation);
  arm("CUDA_ON_HOST_FAIL_LAUNCH", Kind::launch, cudaErrorLaunchOutOfResources);
  arm("CUDA_ON_HOST_CRASH_KERNEL", Kind::kernel, cudaErrorIllegalAddress);
  arm("CUDA_ON_HOST_HANG_KERNEL", Kind::hung_kernel, cudaErrorUnknown);
  arm("CUDA_ON_HOST_HANG_COLLECTIVE", Kind::hung_collective, cudaErrorUnknown);
  arm("CUDA_ON_HOST_FAIL_COLLECTIVE", Kind::failed_collective, cudaErrorUnknown);
  arm("CUDA_ON_HOST_CORRUPT_COLLECTIVE", Kind::corrupt_collective, cudaErrorUnknown);
  if (int device = 0; read_number("CUDA_ON_HOST_FAIL_NCCL_INIT", device)) {
    runtime.nccl.devices_that_cannot_join.insert(device);
  }
  if (int device = 0; read_number("CUDA_ON_HOST_HANG_NCCL_INIT", device)) {
    runtime.nccl.devices_that_hang_joining.insert(device);
  }
  if (int device = 0; read_number("CUDA_ON_HOST_REMOVE_CUDNN", device)) {
    runtime.devices_without_cudnn.insert(device);
  }
  if (int device = 0; read_number("CUDA_ON_HOST_REMOVE_CUBLAS", device)) {
    runtime.devices_without_cublas.insert(device);
  }
  if (int device = 0; read_number("CUDA_ON_HOST_REMOVE_KERNEL_IMAGE", device)) {
    runtime.devices_without_image.insert(device);
  }
  constexpr const char* empty_name = "CUDA_ON_HOST_EMPTY_KERNELS";
  if (const char* const variable = std::getenv(empty_name); variable != nullptr && *variable != 0) {
    const std::string_view text = variable;
    const std::size_t colon = text.find(':');
    runtime.empty_kernels.emplace(
        text.substr(0, colon),
        colon == text.npos ? any_device : parse<int>(empty_name, text.substr(colon + 1)));
  }
}

}  // namespace detail
}  // namespace cuda_on_host
