// The calls about devices and errors.
#include <string_view>
#include <utility>

#include "gpus.hpp"
#include "runtime.hpp"

using namespace cuda_on_host::detail;

namespace {

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* meaning;
};

constexpr ErrorText error_texts[] = {
    {cudaSuccess, "cudaSuccess", "no error"},
    {cudaErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
    {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
    {cudaErrorInitializationError, "cudaErrorInitializationError", "initialization error"},
    {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration",
     "invalid configuration argument"},
    {cudaErrorInsufficientDriver, "cudaErrorInsufficientDriver",
     "CUDA driver version is insufficient for CUDA runtime version"},
    {cudaErrorInvalidDeviceFunction, "cudaErrorInvalidDeviceFunction", "invalid device function"},
    {cudaErrorNoDevice, "cudaErrorNoDevice", "no CUDA-capable device is detected"},
    {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
    {cudaErrorNoKernelImageForDevice, "cudaErrorNoKernelImageForDevice",
     "no kernel image is available for execution on the device"},
    {cudaErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
    {cudaErrorNotReady, "cudaErrorNotReady", "device not ready"},
    {cudaErrorIllegalAddress, "cudaErrorIllegalAddress",
     "an illegal memory access was encountered"},
    {cudaErrorLaunchOutOfResources, "cudaErrorLaunchOutOfResources",
     "too many resources requested for launch"},
    {cudaErrorLaunchTimeout, "cudaErrorLaunchTimeout", "the launch timed out and was terminated"},
    {cudaErrorLaunchFailure, "cudaErrorLaunchFailure", "unspecified launch failure"},
    {cudaErrorStreamCaptureUnsupported, "cudaErrorStreamCaptureUnsupported",
     "operation not permitted when stream is capturing"},
    {cudaErrorUnknown, "cudaErrorUnknown", "unknown error"},
};

ErrorText text_of(cudaError_t error) {
  for (const ErrorText& text : error_texts) {
    if (text.error == error) return text;
  }
  return {error, "unrecognized error code", "unrecognized error code"};
}

bool exists(const Runtime& runtime, int device) {
  return device >= 0 && device < runtime.device_count();
}

/// Each is a `CUresult`, and a `CUdevice` is an int.
constexpr int driver_success = 0;
constexpr int driver_invalid_device = 101;

int driver_device_get(int* device, int ordinal) {
  if (!exists(Lock().runtime(), ordinal)) return driver_invalid_device;
  *device = ordinal;
  return driver_success;
}

/// Only the second version of cuDeviceGetUuid tells MIG parts apart.
template <bool OfPart>
int driver_device_get_uuid(cudaUUID_t* uuid, int device) {
  const Lock lock;
  const Runtime& runtime = lock.runtime();
  if (!exists(runtime, device)) return driver_invalid_device;
  const int gpu = runtime.gpus[static_cast<std::size_t>(device)];
  *uuid = OfPart ? uuid_of(gpu) : card_uuid_of(runtime.settings, gpu);
  return driver_success;
}

void* driver_function(std::string_view symbol, unsigned version) {
  if (symbol == "cuDeviceGet") return reinterpret_cast<void*>(&driver_device_get);
  if (symbol != "cuDeviceGetUuid") return nullptr;
  return version >= 11040 ? reinterpret_cast<void*>(&driver_device_get_uuid<true>)
                          : reinterpret_cast<void*>(&driver_device_get_uuid<false>);
}

}  // namespace

const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).meaning; }

cudaError_t cudaPeekAtLastError() {
  return api_call([](Runtime&) { return this_thread().last_error; });
}

cudaError_t cudaGetLastError() {
  const Lock lock;
  const cudaError_t sticky = lock.runtime().sticky_error;
  return sticky != cudaSuccess ? sticky : std::exchange(this_thread().last_error, cudaSuccess);
}

cudaError_t cudaDriverGetVersion(int* version) {
  if (version == nullptr) return cudaErrorInvalidValue;
  *version = cuda_on_host::settings().devices == 0 ? 0 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return api_call([&](Runtime& runtime) {
    if (count == nullptr) return cudaErrorInvalidValue;
    *count = runtime.device_count();
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return api_call(
      [&](Runtime& runtime) {
        if (!exists(runtime, device)) return cudaErrorInvalidDevice;
        this_thread().device = device;
        if (runtime.devices_with_context.insert(device).second) ++runtime.counters.contexts;
        return cudaSuccess;
      },
      Needs::driver);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return api_call([&](Runtime&) {
    if (mode == nullptr) return cudaErrorInvalidValue;
    std::swap(*mode, this_thread().capture_mode);
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return api_call([&](Runtime&) {
    if (device == nullptr) return cudaErrorInvalidValue;
    *device = this_thread().device;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return api_call([&](Runtime& runtime) {
    if (properties == nullptr) return cudaErrorInvalidValue;
    if (!exists(runtime, device)) return cudaErrorInvalidDevice;
    const int gpu = runtime.gpus[static_cast<std::size_t>(device)];
    *properties = {.name = "Stand-in GPU (not real)",
                   .uuid = card_uuid_of(runtime.settings, gpu),
                   .totalGlobalMem = runtime.settings.memory_bytes,
                   .sharedMemPerBlock = max_shared_bytes,
                   .warpSize = 32,
                   .maxThreadsPerBlock = max_block_threads,
                   .major = compute_capability / 10,
                   .minor = compute_capability % 10,
                   .multiProcessorCount = runtime.settings.multiprocessors,
                   .maxThreadsPerMultiProcessor = max_block_threads,
                   .pciBusID = pci_bus_of(runtime.settings, gpu),
                   .pciDeviceID = 0,
                   .pciDomainID = 0,
                   .sharedMemPerMultiprocessor = multiprocessor_shared_bytes,
                   .sharedMemPerBlockOptin = max_optin_shared_bytes};
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return api_call([&](Runtime& runtime) {
    if (value == nullptr) return cudaErrorInvalidValue;
    if (!exists(runtime, device)) return cudaErrorInvalidDevice;
    const auto answer = [&](auto number) {
      *value = static_cast<int>(number);
      return cudaSuccess;
    };
    switch (attribute) {
      case cudaDevAttrMaxThreadsPerBlock:
      case cudaDevAttrMaxThreadsPerMultiProcessor:
        return answer(max_block_threads);
      case cudaDevAttrMaxSharedMemoryPerBlock:
        return answer(max_shared_bytes);
      case cudaDevAttrMultiProcessorCount:
        return answer(runtime.settings.multiprocessors);
      case cudaDevAttrKernelExecTimeout:
        return answer(runtime.settings.kernel_timeout);
      case cudaDevAttrL2CacheSize:
        return answer(l2_cache_bytes);
      case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
        return answer(multiprocessor_shared_bytes);
      case cudaDevAttrMaxSharedMemoryPerBlockOptin:
        return answer(max_optin_shared_bytes);
      case cudaDevAttrReservedSharedMemoryPerBlock:
        return answer(reserved_shared_bytes);
    }
    return cudaErrorInvalidValue;
  });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* found) {
  return api_call([&](Runtime&) {
    if (symbol == nullptr || function == nullptr || flags != cudaEnableDefault ||
        version > CUDART_VERSION) {
      return cudaErrorInvalidValue;
    }
    *function = driver_function(symbol, version);
    if (found != nullptr) {
      *found =
          *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return api_call([](Runtime& runtime) {
    ++runtime.counters.device_syncs;
    return runtime.finish(runtime.timeline.device_frontier(this_thread().device));
  });
}
