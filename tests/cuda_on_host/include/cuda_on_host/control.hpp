// What tests use to set up the pretend GPUs, break them, and see what was done to them.
// Every function may be called from any host thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <cuda_on_host/detail/host_api.hpp>

namespace cuda_on_host {

/// Fills new device, pinned and shared memory. As an integer or a float it is huge.
inline constexpr unsigned char poison_byte = 0x7b;

inline constexpr int max_devices = 8;

enum class StreamMode {
  lazy,   ///< Nothing runs until the host waits for it.
  eager,  ///< Copies and memsets run when enqueued, after only the work that they depend on.
};

struct Settings {
  int devices = 1;  ///< Physical GPUs. With 0 there is no driver.
  StreamMode mode = StreamMode::lazy;
  std::uint64_t seed = 1;
  std::size_t memory_bytes = std::size_t{1} << 30;  ///< Of each device.
  /// Look for host pointers in struct arguments. An uninitialised member can look like one.
  bool inspect_structs = true;
  /// All GPUs report one PCI id, and one UUID in their properties, as the MIG parts of one card do.
  bool shared_pci_id = false;
  /// As CUDA_VISIBLE_DEVICES. Everything else here that names a device takes its visible ordinal.
  std::optional<std::string> visible_devices = std::nullopt;
  int multiprocessors = 2;  ///< Of each device.
  /// Every device says that it has a display watchdog. No kernel is ended by it.
  bool kernel_timeout = false;
  /// How long each cudaFree and cudaFreeHost takes. Other threads' calls go on meanwhile.
  unsigned free_milliseconds = 0;
  /// Fills Counters::cpu_seconds, at the cost of two system calls in each call.
  bool counts_cpu_time = false;
};

/// Starts over. Drops pending work, faults, errors and counts, and invalidates every allocation,
/// stream and event. Until the first call, settings and faults come from the environment.
void reset(const Settings& settings = {});

Settings settings();

/// Totals over all devices since `reset`. Work counts when it is enqueued; failed calls do not.
struct Counters {
  std::uint64_t device_allocations = 0;
  std::uint64_t host_allocations = 0;
  std::uint64_t frees = 0;
  /// Calls that stall more than one stream: cudaDeviceSynchronize, the frees and cudaMemcpy.
  std::uint64_t device_syncs = 0;
  /// Uploads and downloads whose host side is not pinned.
  std::uint64_t pageable_copies = 0;
  std::uint64_t uploads = 0;
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t downloads = 0;
  std::uint64_t bytes_downloaded = 0;
  /// Each of CUB's calls counts as one.
  std::uint64_t launches = 0;
  /// One for each thread's call, a compare-and-swap that fails too. Counted when the kernel runs.
  std::uint64_t global_atomics = 0;
  std::size_t live_device_bytes = 0;
  std::size_t peak_device_bytes = 0;
  /// Uploads that could overlap a kernel: one on another stream of the same device, which the
  /// upload does not depend on and which the host has not yet seen finish.
  std::uint64_t uploads_beside_compute = 0;
  /// NCCL groups, once for each member that ends one.
  std::uint64_t nccl_groups = 0;
  /// What NCCL has delivered, counted when a group completes. A reduction delivers its result, and
  /// a broadcast delivers nothing to its root.
  std::uint64_t nccl_bytes = 0;
  /// Members that have begun to join an NCCL communicator, and members that have left one.
  std::uint64_t nccl_joins = 0;
  std::uint64_t nccl_aborts = 0;
  std::size_t live_pinned_bytes = 0;
  /// Devices on which the process has a context. cudaSetDevice makes one.
  std::uint64_t contexts = 0;
  /// Spent inside the stand-in, which includes all kernels and copies.
  double cpu_seconds = 0;
};

Counters counters();

// Each fault below strikes once, at the `nth` matching call from now; 1 is the next.

inline constexpr int any_device = -1;

/// cudaMalloc runs out of memory.
void fail_allocation(std::uint64_t nth, int device = any_device);

/// cudaMallocHost or cudaHostAlloc runs out of memory.
void fail_host_allocation(std::uint64_t nth);

/// The launch is refused with `error`, which is not sticky.
void fail_launch(std::uint64_t nth, cudaError_t error = cudaErrorLaunchOutOfResources,
                 int device = any_device);

/// The launch succeeds, and `error` becomes sticky when the kernel's turn comes.
void crash_kernel(std::uint64_t nth, cudaError_t error = cudaErrorIllegalAddress,
                  int device = any_device);

/// The launch succeeds, and the kernel does not end before `end_hangs`. Queries answer "not ready",
/// and a thread that waits for the kernel stays in its call while other threads go on.
void hang_kernel(std::uint64_t nth, int device = any_device);
/// The same for a copy to the host.
void hang_download(std::uint64_t nth, int device = any_device);

/// The NCCL group never completes, here or for a member that waits for it, until aborted.
void hang_collective(std::uint64_t nth, int device = any_device);

/// The same, and ncclCommGetAsyncError reports an error to this member, a few polls after launch.
void fail_collective(std::uint64_t nth, int device = any_device);

/// The NCCL group completes, with one wrong byte in what this member receives, if anything.
void corrupt_collective(std::uint64_t nth, int device = any_device);

/// From now on, joining an NCCL communicator fails on `device`. The other members go on waiting.
void fail_nccl_init(int device);

/// From now on, ncclCommInitRankConfig does not return on `device` before `end_hangs`.
void hang_nccl_init(int device);

/// Lets go on what `hang_kernel`, `hang_download` and `hang_nccl_init` hold up.
void end_hangs();

/// From now on, every call in the process fails with `error` and no more work runs.
void raise_sticky_error(cudaError_t error = cudaErrorIllegalAddress);

/// From now on, every call that uses `device` fails with error 999, as after it fell off its bus.
void lose_device(int device);
/// From now on, launches and questions about kernels fail on `device` with error 209.
void remove_kernel_image(int device);

/// From now on, a kernel does nothing if `word` is in the name of the type of one of its
/// parameters, as if nvcc had deleted its body. So does one of CUB's calls, if `word` is in its
/// name.
void empty_kernels(const std::string& word, int device = any_device);

/// From now on it is as if another thread were capturing a graph in CUDA's default mode: pinned
/// allocations fail, unless the calling thread has changed its own capture mode.
void capture_elsewhere();

/// cublasCreate fails on `device`.
void remove_cublas(int device);

}  // namespace cuda_on_host
