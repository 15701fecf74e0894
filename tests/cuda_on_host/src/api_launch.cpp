// The calls that take a kernel.
#include <algorithm>
#include <cstring>
#include <memory>
#include <typeinfo>

#include <cuda_on_host/detail/launch.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include "fault_handler.hpp"
#include "grid.hpp"
#include "report.hpp"
#include "runtime.hpp"

namespace cuda_on_host::detail {
namespace {

constexpr std::size_t max_argument_bytes = 4096;

bool within(dim3 size, dim3 limit) {
  return size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= limit.x && size.y <= limit.y &&
         size.z <= limit.z;
}

std::size_t allowed_shared_bytes(const Runtime& runtime, KernelId kernel) {
  const auto found = runtime.allowed_shared_bytes.find({this_thread().device, kernel});
  return found == runtime.allowed_shared_bytes.end() ? max_shared_bytes : found->second;
}

cudaError_t check_limits(const cudaLaunchConfig_t& config, std::size_t shared_bytes) {
  const dim3 block = config.blockDim;
  if (!within(config.gridDim, {0x7fffffff, 65535, 65535}) || !within(block, {1024, 1024, 64}) ||
      block.x * block.y * block.z > max_block_threads) {
    return cudaErrorInvalidConfiguration;
  }
  return config.dynamicSmemBytes > shared_bytes ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t check_image(const Runtime& runtime) {
  const bool missing = runtime.devices_without_image.contains(this_thread().device);
  return missing ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

void run_kernel(Runtime& runtime, int device, const cudaLaunchConfig_t& config,
                const KernelCall& call) {
  install_fault_handler();
  const Access access(runtime.memory.on_device(device));
  runtime.counters.global_atomics += run_grid(device, config, call, runtime.random.next());
  access.check_canaries();
}

/// Linux puts programs, heaps, mappings and stacks above 2^46, where counts and sizes do not reach.
/// A number that does get there is most unlikely to land on a page that is in use.
bool looks_like_host_address(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  if (number >> 46 == 0 || number >> 48 != 0) return false;
  const std::uintptr_t page = number & -static_cast<std::uintptr_t>(getpagesize());
  unsigned char state = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return mincore(reinterpret_cast<void*>(page), 1, &state) == 0 && (state & 1) != 0;
}

}  // namespace

void check_pointer_argument(int index, const void* pointer) {
  const Lock lock;
  if (pointer == nullptr || lock.runtime().memory.find(pointer) != nullptr) return;
  broken_rule("kernel argument %d is a host pointer (%p); a kernel needs device or pinned memory",
              index, pointer);
}

void check_struct_argument(int index, const void* bytes, std::size_t size) {
  const Lock lock;
  const Runtime& runtime = lock.runtime();
  if (!runtime.settings.inspect_structs) return;
  for (std::size_t offset = 0; offset + sizeof(void*) <= size; offset += sizeof(void*)) {
    const void* word = nullptr;
    std::memcpy(static_cast<void*>(&word), static_cast<const char*>(bytes) + offset, sizeof(word));
    if (runtime.memory.find(word) != nullptr || !looks_like_host_address(word)) continue;
    broken_rule(
        "kernel argument %d holds a host pointer (%p) at byte %zu, or an uninitialised member "
        "there; a kernel needs device or pinned memory",
        index, word, offset);
  }
}

cudaError_t launch(const cudaLaunchConfig_t* config, KernelId kernel, const KernelCall* call,
                   std::size_t argument_bytes) {
  std::shared_ptr<const KernelCall> owned(call);
  if (argument_bytes > max_argument_bytes) {
    broken_rule("a kernel's arguments take %zu bytes, and some GPUs allow only %zu", argument_bytes,
                max_argument_bytes);
  }
  return api_call([&](Runtime& runtime) {
    if (config == nullptr) return cudaErrorInvalidValue;
    if (config->numAttrs != 0) broken_rule("launch attributes are not supported");
    const int device = this_thread().device;
    const StreamId stream = runtime.stream("cudaLaunchKernelEx", config->stream);
    if (runtime.timeline.device_of(stream) != device) return cudaErrorInvalidResourceHandle;
    if (const cudaError_t error = check_image(runtime)) return error;
    if (const cudaError_t error = check_limits(*config, allowed_shared_bytes(runtime, kernel)))
      return error;
    if (const cudaError_t error = runtime.faults.strike(Faults::Kind::launch, device)) return error;

    ++runtime.counters.launches;
    // The call's type is named after the kernel's parameters.
    if (runtime.is_empty_kernel(typeid(*call).name(), device)) return cudaSuccess;
    runtime.hang_if_due(Faults::Kind::hung_kernel, stream);
    const cudaError_t crash = runtime.faults.strike(Faults::Kind::kernel, device);
    runtime.timeline.enqueue(stream, Timeline::WorkKind::kernel,
                             [&runtime, device, crash, shape = *config, bound = std::move(owned)] {
                               if (runtime.sticky_error == cudaSuccess)
                                 runtime.sticky_error = crash;
                               if (runtime.sticky_error == cudaSuccess)
                                 run_kernel(runtime, device, shape, *bound);
                             });
    return cudaSuccess;
  });
}

cudaError_t kernel_attributes(cudaFuncAttributes* attributes, KernelId kernel) {
  return api_call([&](Runtime& runtime) {
    if (attributes == nullptr) return cudaErrorInvalidValue;
    if (const cudaError_t error = check_image(runtime)) return error;
    *attributes = {
        .sharedSizeBytes = 0,
        .maxThreadsPerBlock = max_block_threads,
        .numRegs = 32,
        .ptxVersion = compute_capability,
        .binaryVersion = compute_capability,
        .maxDynamicSharedSizeBytes = static_cast<int>(allowed_shared_bytes(runtime, kernel))};
    return cudaSuccess;
  });
}

cudaError_t set_kernel_attribute(KernelId kernel, cudaFuncAttribute /*attribute*/, int value) {
  return api_call([&](Runtime& runtime) {
    if (const cudaError_t error = check_image(runtime)) return error;
    const auto bytes = static_cast<std::size_t>(value);
    if (value < 0 || bytes > max_optin_shared_bytes) return cudaErrorInvalidValue;
    runtime.allowed_shared_bytes[{this_thread().device, kernel}] = bytes;
    return cudaSuccess;
  });
}

cudaError_t occupancy(int* blocks, KernelId kernel, int block_threads, std::size_t shared_bytes) {
  return api_call([&](Runtime& runtime) {
    if (blocks == nullptr || block_threads <= 0) return cudaErrorInvalidValue;
    if (const cudaError_t error = check_image(runtime)) return error;
    const std::size_t by_memory =
        shared_bytes > allowed_shared_bytes(runtime, kernel)
            ? 0
            : multiprocessor_shared_bytes / (shared_bytes + reserved_shared_bytes);
    *blocks = std::min({static_cast<int>(by_memory), max_block_threads / block_threads,
                        blocks_per_multiprocessor});
    return cudaSuccess;
  });
}

}  // namespace cuda_on_host::detail
