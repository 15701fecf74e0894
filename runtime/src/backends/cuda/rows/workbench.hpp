#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "backends/cuda/device_batch.hpp"
#include "backends/cuda/gpu.hpp"
#include "backends/cuda/rows/primitives.hpp"

namespace yoke::detail {

/// A sequence of work on one stream, and the memory that it uses. All of that lasts until the
/// destructor, which first waits for the stream. Whatever makes room throws OutOfDeviceMemory.
class Workbench {
 public:
  Workbench(Gpu& gpu, const Stream& stream) : gpu_(gpu), stream_(stream) {}
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench();

  Gpu& gpu() const { return gpu_; }
  const Stream& stream() const { return stream_; }
  GpuLaunch grid(std::uint64_t steps) const {
    return Gpu::grid(steps, gpu_.resident_blocks(most_blocks_per_multiprocessor), stream_);
  }
  /// Returns once all that was enqueued has run.
  void wait() const;

  template <class T>
  T* make(std::size_t count) {
    return device_.emplace_back().reserve<T>(gpu_.memory, count);
  }
  template <class T>
  T* make_zeros(std::size_t count) {
    T* const array = make<T>(count);
    stream_.zero(array, count * sizeof(T));
    return array;
  }
  /// The caller may keep it for longer.
  std::shared_ptr<DeviceBatch> make_batch(const BatchShape& shape);
  void hold(std::shared_ptr<const void> owner) { held_.push_back(std::move(owner)); }

  /// Like a launch's arguments, these small arrays do not count among the bytes copied.
  template <class T>
  T* upload(const std::vector<T>& values) {
    return static_cast<T*>(upload(std::as_bytes(std::span(values))));
  }
  void* upload(std::span<const std::byte> bytes);
  /// The copy is there once the stream has run.
  template <class T>
  std::span<const T> enqueue_read(const T* device, std::size_t count) {
    std::byte* const copy = pinned(count * sizeof(T));
    stream_.copy(copy, device, count * sizeof(T), cudaMemcpyDeviceToHost);
    return {reinterpret_cast<const T*>(copy), count};
  }
  template <class T>
  T read(const T* device) {
    const std::span<const T> copy = enqueue_read(device, 1);
    wait();
    return copy.front();
  }

  /// Calls one of CUB's primitives, with the storage that it asks for.
  template <class Primitive, class... Arguments>
  void run(Primitive primitive, Arguments&&... arguments) {
    CubStorage storage{.stream = stream_.get()};
    primitive(storage, arguments...);
    storage.data = make<std::byte>(storage.bytes);
    primitive(storage, arguments...);
  }

 private:
  /// These kernels use few registers and wait for memory, so they take all the threads there are.
  static constexpr unsigned most_blocks_per_multiprocessor = 8;

  std::byte* pinned(std::size_t bytes);

  Gpu& gpu_;
  const Stream& stream_;
  std::vector<DeviceBuffer> device_;
  std::vector<Buffer> pinned_;
  std::vector<std::shared_ptr<const void>> held_;
};

}  // namespace yoke::detail
