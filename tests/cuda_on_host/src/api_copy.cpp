// Copies and memsets. When each returns follows "API synchronization behavior" in CUDA's manual.
#include <cstring>
#include <utility>

#include "report.hpp"
#include "runtime.hpp"

using namespace cuda_on_host::detail;

namespace {

enum class Side { pageable, pinned, device };

Side side_of(const Allocation* allocation) {
  if (allocation == nullptr) return Side::pageable;
  return allocation->device == host ? Side::pinned : Side::device;
}

struct Copy {
  const char* call;
  void* to;
  const void* from;
  std::size_t bytes;
};

cudaMemcpyKind direction(Side from, Side to) {
  if (from == Side::device) {
    return to == Side::device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
  }
  return to == Side::device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

void check(const Copy& copy, cudaMemcpyKind stated, cudaMemcpyKind actual) {
  constexpr const char* names[] = {"host to host", "host to device", "device to host",
                                   "device to device"};
  if (stated != cudaMemcpyDefault && stated != actual) {
    broken_rule("%s was told %s, but its pointers go %s", copy.call, names[stated], names[actual]);
  }
  const auto to = reinterpret_cast<std::uintptr_t>(copy.to);
  const auto from = reinterpret_cast<std::uintptr_t>(copy.from);
  if (to - from < copy.bytes || from - to < copy.bytes) {
    broken_rule("%s got ranges that overlap", copy.call);
  }
}

// Looks the memory up again, because it may have been freed while the copy was waiting.
void perform(const Runtime& runtime, const Copy& copy) {
  if (runtime.sticky_error != cudaSuccess) return;
  const Access access({runtime.memory.find_range(copy.call, copy.to, copy.bytes),
                       runtime.memory.find_range(copy.call, copy.from, copy.bytes)});
  std::memcpy(copy.to, copy.from, copy.bytes);
}

void enqueue(Runtime& runtime, StreamId stream, std::function<void()> action) {
  runtime.timeline.enqueue(stream, Timeline::WorkKind::copy, std::move(action));
  if (runtime.settings.mode == cuda_on_host::StreamMode::eager) {
    runtime.timeline.run(runtime.timeline.frontier(stream));
  }
}

/// The caller may reuse pageable memory at once, although the device gets the bytes later.
void enqueue_staged(Runtime& runtime, StreamId stream, const Copy& copy) {
  const auto* const from = static_cast<const char*>(copy.from);
  enqueue(runtime, stream, [&runtime, copy, staged = std::vector<char>(from, from + copy.bytes)] {
    perform(runtime, {copy.call, copy.to, staged.data(), copy.bytes});
  });
}

cudaError_t submit(Runtime& runtime, const Copy& copy, cudaMemcpyKind kind, cudaStream_t handle,
                   bool async) {
  const StreamId stream = runtime.stream(copy.call, handle);
  if (copy.bytes == 0) return cudaSuccess;
  if (copy.to == nullptr || copy.from == nullptr) return cudaErrorInvalidValue;
  const Side from = side_of(runtime.memory.find_range(copy.call, copy.from, copy.bytes));
  const Side to = side_of(runtime.memory.find_range(copy.call, copy.to, copy.bytes));
  const cudaMemcpyKind actual = direction(from, to);
  check(copy, kind, actual);

  const bool upload = actual == cudaMemcpyHostToDevice;
  const bool download = actual == cudaMemcpyDeviceToHost;
  const bool blocks = !async && actual != cudaMemcpyDeviceToDevice;
  auto& counters = runtime.counters;
  if (upload) ++counters.uploads;
  if (upload) counters.bytes_uploaded += copy.bytes;
  if (download) ++counters.downloads;
  if (download) counters.bytes_downloaded += copy.bytes;
  if ((upload || download) && (from == Side::pageable || to == Side::pageable)) {
    ++counters.pageable_copies;
  }
  if (upload && runtime.timeline.kernel_may_overlap(stream)) ++counters.uploads_beside_compute;
  if (blocks) ++counters.device_syncs;

  if (upload && from == Side::pageable) {
    const cudaError_t error =
        blocks ? runtime.finish(runtime.timeline.frontier(stream)) : cudaSuccess;
    enqueue_staged(runtime, stream, copy);
    return error;
  }
  if (download) runtime.hang_if_due(Faults::Kind::hung_download, stream);
  enqueue(runtime, stream, [&runtime, copy] { perform(runtime, copy); });
  if (blocks || to == Side::pageable || actual == cudaMemcpyHostToHost) {
    return runtime.finish(runtime.timeline.frontier(stream));
  }
  return cudaSuccess;
}

cudaError_t fill(Runtime& runtime, void* to, int value, std::size_t bytes, cudaStream_t handle,
                 bool async) {
  const char* const call = async ? "cudaMemsetAsync" : "cudaMemset";
  const StreamId stream = runtime.stream(call, handle);
  if (bytes == 0) return cudaSuccess;
  const Allocation* const allocation = runtime.memory.find_range(call, to, bytes);
  if (allocation == nullptr) broken_rule("%s got %p, which CUDA did not allocate", call, to);
  const bool pinned = allocation->device == host;
  const int device = runtime.timeline.device_of(stream);
  if (!pinned && allocation->device != device) {
    broken_rule("%s on device %d got %s", call, device, Place(*allocation, to).text);
  }
  enqueue(runtime, stream, [=, &runtime] {
    if (runtime.sticky_error != cudaSuccess) return;
    const Access access({runtime.memory.find_range(call, to, bytes)});
    std::memset(to, value, bytes);
  });
  // Even cudaMemset does not wait for device memory.
  return pinned && !async ? runtime.finish(runtime.timeline.frontier(stream)) : cudaSuccess;
}

}  // namespace

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return api_call([&](Runtime& runtime) {
    return submit(runtime, {"cudaMemcpy", to, from, bytes}, kind, nullptr, false);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return api_call([&](Runtime& runtime) {
    return submit(runtime, {"cudaMemcpyAsync", to, from, bytes}, kind, stream, true);
  });
}

cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  return api_call(
      [&](Runtime& runtime) { return fill(runtime, to, value, bytes, nullptr, false); });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return api_call([&](Runtime& runtime) { return fill(runtime, to, value, bytes, stream, true); });
}
