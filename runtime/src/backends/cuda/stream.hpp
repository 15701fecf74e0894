#pragma once

#include <cstddef>
#include <cstdint>

#include <yoke/cuda/launch.hpp>

namespace yoke::detail {

/// For a stream that users' code is given. Work that the code puts on the legacy default stream
/// still runs in the stream's order.
struct OrderedWithDefaultStream {};

class Stream {
 public:
  /// Never synchronises with the default stream, which users' libraries may use.
  Stream() {
    check_cuda(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "creating a stream");
  }
  explicit Stream(OrderedWithDefaultStream) {
    check_cuda(cudaStreamCreateWithFlags(&handle_, cudaStreamDefault), "creating a stream");
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(handle_); }

  cudaStream_t get() const { return handle_; }

  /// Host memory must be pinned.
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
    if (bytes > 0) check_cuda(cudaMemcpyAsync(to, from, bytes, kind, handle_), "copying");
  }
  void fill(void* device, unsigned char byte, std::size_t bytes) const {
    if (bytes > 0) check_cuda(cudaMemsetAsync(device, byte, bytes, handle_), "clearing memory");
  }
  void zero(void* device, std::size_t bytes) const { fill(device, 0, bytes); }

  void wait() const { check_cuda(cudaStreamSynchronize(handle_), "waiting for a stream"); }
  /// For clean-up, where an error has been reported already or no longer matters.
  void drain() const noexcept { cudaStreamSynchronize(handle_); }

 private:
  cudaStream_t handle_ = nullptr;
};

class Event {
 public:
  /// A thread that waits for a `sleepy` one does not spin.
  enum Kind : std::uint8_t { plain, timed, sleepy };

  explicit Event(Kind kind = plain) {
    const unsigned flags = kind == timed ? cudaEventDefault : cudaEventDisableTiming;
    check_cuda(
        cudaEventCreateWithFlags(&handle_, flags | (kind == sleepy ? cudaEventBlockingSync : 0)),
        "creating an event");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(handle_); }

  void record(const Stream& stream) const {
    check_cuda(cudaEventRecord(handle_, stream.get()), "recording an event");
  }
  /// Holds back what is queued on `stream` from now on, until the latest record is reached.
  void hold(const Stream& stream) const {
    check_cuda(cudaStreamWaitEvent(stream.get(), handle_, 0), "ordering streams");
  }
  void wait() const { check_cuda(cudaEventSynchronize(handle_), "waiting for a stream"); }
  bool reached() const {
    const cudaError_t status = cudaEventQuery(handle_);
    if (status == cudaErrorNotReady) return false;
    check_cuda(status, "running a batch");
    return true;
  }

  /// Both must be timed, and reached.
  double seconds_since(const Event& earlier) const {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, earlier.handle_, handle_), "timing a batch");
    return milliseconds * 1e-3;
  }

 private:
  cudaEvent_t handle_ = nullptr;
};

/// While a job's `map_batch` captures a graph, CUDA refuses allocations and waits on other threads
/// and spoils the capture, unless such a thread has said that its calls are no part of it.
class RelaxedCapture {
 public:
  RelaxedCapture() { check_cuda(cudaThreadExchangeStreamCaptureMode(&mode_), "leaving a capture"); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Work that runs one piece at a time, whichever streams the pieces are on.
class WorkOrder {
 public:
  /// Puts what `enqueue` adds to `stream` next in the order.
  template <class Enqueue>
  void next(const Stream& stream, Enqueue enqueue) {
    last_.hold(stream);
    enqueue();
    last_.record(stream);
  }

  /// Holds what is queued on `stream` from now on behind all pieces so far.
  void hold(const Stream& stream) const { last_.hold(stream); }

 private:
  Event last_;
};

}  // namespace yoke::detail
