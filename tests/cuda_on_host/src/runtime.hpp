#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <cuda_on_host/control.hpp>
#include <cuda_on_host/detail/launch.hpp>

#include "memory.hpp"
#include "nccl/communicator.hpp"
#include "random.hpp"
#include "timeline.hpp"

namespace cuda_on_host::detail {

inline constexpr int blocks_per_multiprocessor = 2;
inline constexpr int max_block_threads = 1024;
inline constexpr std::size_t max_shared_bytes = std::size_t{48} << 10;
/// What cudaFuncSetAttribute can allow a kernel. The driver keeps the rest of a multiprocessor's.
inline constexpr std::size_t max_optin_shared_bytes = std::size_t{99} << 10;
inline constexpr std::size_t reserved_shared_bytes = std::size_t{1} << 10;
inline constexpr std::size_t multiprocessor_shared_bytes =
    max_optin_shared_bytes + reserved_shared_bytes;
inline constexpr int l2_cache_bytes = 4 << 20;
inline constexpr int compute_capability = 80;

/// Faults that wait for their call.
class Faults {
 public:
  enum class Kind {
    allocation,
    host_allocation,
    launch,
    kernel,
    hung_kernel,
    hung_download,
    hung_collective,
    failed_collective,
    corrupt_collective
  };

  void arm(Kind kind, std::uint64_t nth, int device, cudaError_t error);
  /// Counts one call, and gives the error that is due at it, if any.
  cudaError_t strike(Kind kind, int device);

 private:
  struct Armed {
    Kind kind;
    std::uint64_t calls_left;
    int device;
    cudaError_t error;
  };
  std::vector<Armed> armed_;
};

inline StreamId legacy_stream(int device) { return static_cast<StreamId>(device); }

struct Event {
  int device = 0;
  bool timed = false;
  Frontier work;
  /// Of the latest record, which writes it when its turn comes. Null unless timed and recorded.
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

struct CublasHandle {
  int device = 0;
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
};

/// Everything that `reset` replaces. Only a `Lock` gives access to it.
struct Runtime {
  explicit Runtime(const Settings& chosen);

  /// The null handle is the current device's legacy stream. A dead handle aborts.
  StreamId stream(const char* call, cudaStream_t handle) const;

  /// Runs `work` for a host that waits for it. While an NCCL peer or a hung kernel holds that up,
  /// other threads get the lock, and may change whatever the caller has looked up.
  cudaError_t finish(Frontier work);

  /// Counts one call of that kind. If its fault is due, `stream` stops here until `end_hangs`.
  void hang_if_due(Faults::Kind kind, StreamId stream);

  /// Whether `empty_kernels` was given a word in `name`.
  bool is_empty_kernel(std::string_view name, int device) const;

  int device_count() const { return static_cast<int>(gpus.size()); }

  Settings settings;
  /// The physical GPU behind each ordinal.
  std::vector<int> gpus;
  Counters counters;
  Faults faults;
  std::set<int> devices_without_image;
  std::set<int> lost_devices;
  /// The arguments of each call of `empty_kernels`.
  std::set<std::pair<std::string, int>> empty_kernels;
  std::set<int> devices_without_cublas;
  bool is_capturing = false;
  std::set<int> devices_without_cudnn;
  std::set<int> devices_with_context;
  /// By device and kernel, the dynamic shared memory that cudaFuncSetAttribute has allowed.
  std::map<std::pair<int, KernelId>, std::size_t> allowed_shared_bytes;
  /// How often `end_hangs` was called.
  std::uint64_t hangs_ended = 0;
  cudaError_t sticky_error = cudaSuccess;
  Random random;
  Memory memory;
  Timeline timeline;
  nccl::State nccl;
  std::map<const void*, CublasHandle> cublas_handles;
  std::map<cudaEvent_t, Event> events;
  /// By stream or event, how many more queries it takes for its work to run.
  std::map<const void*, unsigned> queries_left;
};

/// What CUDA keeps for each host thread.
struct HostThread {
  int device = 0;
  cudaError_t last_error = cudaSuccess;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
};

/// Needs the lock.
HostThread& this_thread();

/// A number that no stream or event of this process has had. Needs the lock.
std::uintptr_t new_handle();

/// The one lock, held for a whole call and the work that it runs (but see `finish`). So while a
/// kernel runs, only its device's memory is accessible. Threads get their turns in order of
/// arrival.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  Runtime& runtime() const;
  void reset(const Settings& settings) const;
};

/// Gives up the lock for about `pause`, so whatever the caller has looked up may change.
void let_others_run(std::chrono::microseconds pause = std::chrono::microseconds(200));

/// For the fault handler, which cannot wait for the lock. Null before the first call.
const Runtime* runtime_without_lock();

/// The settings and faults named by the CUDA_ON_HOST_* variables.
Settings settings_from_environment();
void arm_faults_from_environment(Runtime& runtime);

/// Whether a call still works once the thread's device is lost.
enum class Needs { device, driver };

/// Runs the body of a CUDA call, unless there is no driver or a sticky error, and notes its error.
template <class Body>
cudaError_t api_call(Body body, Needs needs = Needs::device) {
  const Lock lock;
  Runtime& runtime = lock.runtime();
  cudaError_t error = runtime.sticky_error;
  if (needs == Needs::device && runtime.lost_devices.contains(this_thread().device))
    error = cudaErrorUnknown;
  if (error == cudaSuccess) error = body(runtime);
  if (error != cudaSuccess && error != cudaErrorNotReady) this_thread().last_error = error;
  return error;
}

}  // namespace cuda_on_host::detail
