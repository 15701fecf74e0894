#include "runtime.hpp"

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <thread>

#include "gpus.hpp"
#include "grid.hpp"
#include "report.hpp"

namespace cuda_on_host::detail {
namespace {

/// std::mutex alone would let one device's thread keep the others out for as long as it has work.
struct Turns {
  std::mutex mutex;
  std::condition_variable changed;
  std::uint64_t taken = 0;
  std::uint64_t served = 0;
};

// Neither this nor the runtime is ever destroyed: static objects may call CUDA as they end.
Turns& turns() {
  static auto* const instance = new Turns;
  return *instance;
}

Runtime* current_runtime = nullptr;
std::uint64_t resets = 0;

/// Read without the lock, which a kernel that never ends would hold.
std::atomic<int> calls_under_way = 0;
std::atomic<bool> process_is_exiting = false;
thread_local bool thread_is_exiting = false;

/// Stands for the exit handler with which CUDA takes itself down.
void unload() {
  thread_is_exiting = true;
  process_is_exiting = true;
  if (calls_under_way > 0) broken_rule("main returned while another thread was in a CUDA call");
}

/// Zero unless the settings ask for it.
double thread_cpu_seconds() {
  if (current_runtime == nullptr || !current_runtime->settings.counts_cpu_time) return 0;
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double turn_start_seconds = 0;

void take_turn() {
  Turns& queue = turns();
  std::unique_lock guard(queue.mutex);
  const std::uint64_t mine = queue.taken++;
  queue.changed.wait(guard, [&] { return queue.served == mine; });
  turn_start_seconds = thread_cpu_seconds();
}

void end_turn() {
  if (turn_start_seconds > 0)
    current_runtime->counters.cpu_seconds += thread_cpu_seconds() - turn_start_seconds;
  Turns& queue = turns();
  const std::lock_guard guard(queue.mutex);
  ++queue.served;
  queue.changed.notify_all();
}

}  // namespace

void let_others_run(std::chrono::microseconds pause) {
  const std::uint64_t resets_before = resets;
  end_turn();
  std::this_thread::sleep_for(pause);
  take_turn();
  if (resets != resets_before) broken_rule("reset was called while a thread waited in a call");
}

void Faults::arm(Kind kind, std::uint64_t nth, int device, cudaError_t error) {
  if (nth == 0) broken_rule("a fault counts calls from 1, not from 0");
  armed_.push_back({kind, nth, device, error});
}

cudaError_t Faults::strike(Kind kind, int device) {
  cudaError_t error = cudaSuccess;
  for (Armed& fault : armed_) {
    const bool matches =
        fault.kind == kind && (fault.device == any_device || fault.device == device);
    if (matches && --fault.calls_left == 0) error = fault.error;
  }
  std::erase_if(armed_, [](const Armed& fault) { return fault.calls_left == 0; });
  return error;
}

Runtime::Runtime(const Settings& chosen) : settings(chosen), random(chosen.seed) {
  if (settings.devices < 0 || settings.devices > max_devices) {
    broken_rule("there can be 0 to %d devices, not %d", max_devices, settings.devices);
  }
  if (settings.multiprocessors < 1) {
    broken_rule("a device needs a multiprocessor, and cannot have %d", settings.multiprocessors);
  }
  const VisibleGpus visible = visible_gpus(settings);
  gpus = visible.by_ordinal;
  sticky_error = visible.error;
  for (int device = 0; device < device_count(); ++device) {
    timeline.add_stream(legacy_stream(device), device, Timeline::StreamKind::legacy);
  }
}

StreamId Runtime::stream(const char* call, cudaStream_t handle) const {
  if (handle == nullptr) return legacy_stream(this_thread().device);
  const auto id = reinterpret_cast<StreamId>(handle);
  if (!timeline.has_stream(id)) broken_rule("%s got a stream that is destroyed or unknown", call);
  return id;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the original may go while others run.
cudaError_t Runtime::finish(Frontier work) {
  for (timeline.run(work); !timeline.has_run(work); timeline.run(work)) {
    // The peer may be one that this same thread drives.
    for (const auto& [handle, member] : nccl.communicators) timeline.run(member->work);
    let_others_run();
  }
  timeline.observe(work);
  return sticky_error;
}

void Runtime::hang_if_due(Faults::Kind kind, StreamId stream) {
  if (faults.strike(kind, timeline.device_of(stream)) == cudaSuccess) return;
  timeline.enqueue_attempt(stream, [this, before = hangs_ended] { return hangs_ended > before; });
}

HostThread& this_thread() {
  thread_local HostThread state;
  thread_local std::uint64_t resets_seen = 0;
  if (resets_seen != resets) {
    state = {};
    resets_seen = resets;
  }
  return state;
}

std::uintptr_t new_handle() {
  static std::uintptr_t last = 0x1000;  // Above the legacy streams.
  return last += 16;
}

Lock::Lock() {
  if (in_kernel()) broken_rule("%s called the host API", RunningThread().text);
  [[maybe_unused]] static const int registered = std::atexit(unload);
  ++calls_under_way;
  if (process_is_exiting && !thread_is_exiting) {
    broken_rule("another thread called CUDA after main had returned");
  }
  take_turn();
}

Lock::~Lock() {
  --calls_under_way;
  end_turn();
}

Runtime& Lock::runtime() const {
  if (current_runtime == nullptr) {
    reset(settings_from_environment());
    arm_faults_from_environment(*current_runtime);
  }
  return *current_runtime;
}

void Lock::reset(const Settings& settings) const {
  const Runtime* const old = current_runtime;
  current_runtime = new Runtime(settings);
  ++resets;
  delete old;
}

const Runtime* runtime_without_lock() { return current_runtime; }

}  // namespace cuda_on_host::detail
