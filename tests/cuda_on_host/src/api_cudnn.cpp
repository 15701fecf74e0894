// cuDNN: handles, descriptors, and two-dimensional convolutions of floats as work on a stream.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <span>

#include <cuda_on_host/detail/cudnn_api.hpp>

#include "report.hpp"
#include "runtime.hpp"

using namespace cuda_on_host::detail;

namespace {

/// In NHWC order. A filter's `n` is its output channels.
struct Sides {
  std::ptrdiff_t n = 0;
  std::ptrdiff_t c = 0;
  std::ptrdiff_t h = 0;
  std::ptrdiff_t w = 0;

  std::size_t size() const { return static_cast<std::size_t>(n * c * h * w); }
  std::ptrdiff_t at(std::ptrdiff_t image, std::ptrdiff_t row, std::ptrdiff_t column) const {
    return ((image * h + row) * w + column) * c;
  }
  cudnnStatus_t set(Sides sides) {
    *this = sides;
    return std::min({n, c, h, w}) > 0 ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
  }
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
struct cudnnContext {
  int device = 0;
  cudaStream_t stream = nullptr;
};
struct cudnnTensorStruct : Sides {};
struct cudnnFilterStruct : Sides {};
struct cudnnConvolutionStruct {
  std::ptrdiff_t pad_h = 0;
  std::ptrdiff_t pad_w = 0;
  bool allows_tf32 = true;
};
// NOLINTEND(readability-identifier-naming)

namespace {

struct Operand {
  Sides sides;
  const void* data = nullptr;

  float* floats() const { return static_cast<float*>(const_cast<void*>(data)); }
};

/// Checks the memory now and again when the work runs, since it may be freed meanwhile.
cudnnStatus_t enqueue_on(cudnnHandle_t handle, std::vector<std::span<const std::byte>> memory,
                         std::function<void()> work) {
  const Lock lock;
  Runtime& runtime = lock.runtime();
  if (runtime.sticky_error != cudaSuccess) return CUDNN_STATUS_EXECUTION_FAILED;
  const int device = handle->device;
  const StreamId stream = runtime.stream("cuDNN", handle->stream);
  if (this_thread().device != device || runtime.timeline.device_of(stream) != device)
    broken_rule("cuDNN got a handle of device %d, with another's stream or another current",
                device);
  const auto find = [&runtime, device, memory = std::move(memory)] {
    std::vector<Allocation*> found;
    found.reserve(memory.size());
    for (const auto& bytes : memory)
      found.push_back(
          runtime.memory.require_on_device("cuDNN", device, bytes.data(), bytes.size()));
    return found;
  };
  find();
  runtime.timeline.enqueue(stream, Timeline::WorkKind::kernel,
                           [&runtime, find, work = std::move(work)] {
                             if (runtime.sticky_error != cudaSuccess) return;
                             const Access access(find());
                             work();
                           });
  return CUDNN_STATUS_SUCCESS;
}

std::span<const std::byte> bytes_of(const Operand& operand) {
  return std::as_bytes(std::span(operand.floats(), operand.sides.size()));
}

void scale(const Operand& result, float beta) {
  for (float& value : std::span(result.floats(), result.sides.size()))
    value = beta == 0 ? 0 : beta * value;
}

struct Convolution {
  enum Result { of_y, of_x, of_filters };

  Result result;
  Operand x;
  Operand filters;
  Operand y;
  cudnnConvolutionStruct padding;

  bool is_valid() const {
    const Sides& f = filters.sides;
    return x.sides.n == y.sides.n && x.sides.c == f.c && y.sides.c == f.n &&
           y.sides.h == x.sides.h + 2 * padding.pad_h - f.h + 1 &&
           y.sides.w == x.sides.w + 2 * padding.pad_w - f.w + 1;
  }

  /// Algorithm 0 turns out not to be supported only when it runs, and 1 is greedy. Even 2 needs
  /// more for more rows, as cuDNN's do when they change the layout.
  std::size_t workspace_bytes(int algorithm) const {
    return algorithm == 0 ? 0 : (algorithm == 1 ? 64 : 4) * x.sides.size();
  }

  void add_tap(float alpha, float* in, float* tap, float* out) const {
    const Sides& f = filters.sides;
    for (std::ptrdiff_t k = 0; k < f.n; ++k, tap += f.at(1, 0, 0)) {
      for (std::ptrdiff_t c = 0; c < f.c; ++c) {
        if (result == of_y) out[k] += alpha * in[c] * tap[c];
        if (result == of_x) in[c] += alpha * out[k] * tap[c];
        if (result == of_filters) tap[c] += alpha * out[k] * in[c];
      }
    }
  }

  void compute(float alpha, float beta) const {
    scale(result == of_y ? y : result == of_x ? x : filters, beta);
    const Sides& f = filters.sides;
    for (std::ptrdiff_t pixel = 0; pixel < y.sides.n * y.sides.h * y.sides.w; ++pixel) {
      const std::ptrdiff_t image = pixel / (y.sides.h * y.sides.w);
      for (std::ptrdiff_t tap = 0; tap < f.h * f.w; ++tap) {
        const std::ptrdiff_t row = pixel / y.sides.w % y.sides.h + tap / f.w - padding.pad_h;
        const std::ptrdiff_t column = pixel % y.sides.w + tap % f.w - padding.pad_w;
        if (row < 0 || row >= x.sides.h || column < 0 || column >= x.sides.w) continue;
        add_tap(alpha, x.floats() + x.sides.at(image, row, column), filters.floats() + tap * f.c,
                y.floats() + pixel * y.sides.c);
      }
    }
  }

  template <class Algorithm>
  cudnnStatus_t rank(int wanted, int* count, cudnnAlgoPerf<Algorithm>* ranks) const {
    *count = std::min(wanted, 3);
    for (int i = 0; i < *count; ++i) ranks[i] = {static_cast<Algorithm>(i), CUDNN_STATUS_SUCCESS};
    return is_valid() ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
  }

  cudnnStatus_t measure(int algorithm, std::size_t* bytes) const {
    *bytes = workspace_bytes(algorithm);
    return is_valid() ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
  }

  cudnnStatus_t run(cudnnHandle_t handle, const void* alpha, const void* beta, int algorithm,
                    void* workspace, std::size_t bytes) const {
    if (padding.allows_tf32) broken_rule("a convolution of floats may use TF32 on a real GPU");
    if (!is_valid() || bytes < workspace_bytes(algorithm)) return CUDNN_STATUS_BAD_PARAM;
    if (algorithm == 0) return CUDNN_STATUS_NOT_SUPPORTED;
    return enqueue_on(
        handle,
        {bytes_of(x), bytes_of(filters), bytes_of(y), {static_cast<std::byte*>(workspace), bytes}},
        [*this, workspace, bytes, times = *static_cast<const float*>(alpha),
         kept = *static_cast<const float*>(beta)] {
          std::memset(workspace, 0xff, bytes);
          compute(times, kept);
        });
  }
};

Convolution for_Forward(Operand x, Operand filters, Operand y,
                        cudnnConvolutionStruct padding) {  // NOLINT(readability-identifier-naming)
  return {Convolution::of_y, x, filters, y, padding};
}
Convolution for_BackwardData(
    Operand filters, Operand y, Operand x,
    cudnnConvolutionStruct padding) {  // NOLINT(readability-identifier-naming)
  return {Convolution::of_x, x, filters, y, padding};
}
Convolution for_BackwardFilter(
    Operand x, Operand y, Operand filters,
    cudnnConvolutionStruct padding) {  // NOLINT(readability-identifier-naming)
  return {Convolution::of_filters, x, filters, y, padding};
}

template <class Object>
cudnnStatus_t create(Object** made) {
  *made = new Object;
  return CUDNN_STATUS_SUCCESS;
}

template <class Object>
cudnnStatus_t destroy(Object* object) {
  delete object;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const Lock lock;
  const int device = this_thread().device;
  if (lock.runtime().sticky_error != cudaSuccess ||
      lock.runtime().devices_without_cudnn.contains(device))
    return CUDNN_STATUS_NOT_INITIALIZED;
  *handle = new cudnnContext{device};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle); }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
  return status == CUDNN_STATUS_BAD_PARAM ? "CUDNN_STATUS_BAD_PARAM"
                                          : "CUDNN_STATUS_EXECUTION_FAILED";
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensor) {
  return create(tensor);
}
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor) {
  return destroy(tensor);
}
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filter) {
  return create(filter);
}
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filter) {
  return destroy(filter);
}
cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convolution) {
  return create(convolution);
}
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convolution) {
  return destroy(convolution);
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t,
                                         cudnnDataType_t, int n, int c, int h, int w) {
  return tensor->set({n, c, h, w});
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t,
                                         cudnnTensorFormat_t, int k, int c, int h, int w) {
  return filter->set({k, c, h, w});
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convolution, int pad_h,
                                              int pad_w, int u, int v, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t,
                                              cudnnDataType_t) {
  if (u != 1 || v != 1 || dilation_h != 1 || dilation_w != 1)
    broken_rule("strides and dilations are not supported");
  *convolution = {pad_h, pad_w};
  return pad_h >= 0 && pad_w >= 0 ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution,
                                          cudnnMathType_t math) {
  convolution->allows_tf32 = math != CUDNN_FMA_MATH;
  return CUDNN_STATUS_SUCCESS;
}

// NOLINTBEGIN(bugprone-macro-parentheses): types and names
#define DEFINE_DIRECTION(Name, Short, A, B, Result)                                              \
  cudnnStatus_t cudnnGetConvolution##Name##Algorithm_v7(                                         \
      cudnnHandle_t, A a, B b, cudnnConvolutionDescriptor_t convolution, Result result,          \
      int wanted, int* count, cudnnConvolution##Short##AlgoPerf_t* ranks) {                      \
    return for_##Name({*a}, {*b}, {*result}, *convolution).rank(wanted, count, ranks);           \
  }                                                                                              \
  cudnnStatus_t cudnnGetConvolution##Name##WorkspaceSize(                                        \
      cudnnHandle_t, A a, B b, cudnnConvolutionDescriptor_t convolution, Result result,          \
      cudnnConvolution##Short##Algo_t algorithm, std::size_t* bytes) {                           \
    return for_##Name({*a}, {*b}, {*result}, *convolution).measure(algorithm, bytes);            \
  }                                                                                              \
  cudnnStatus_t cudnnConvolution##Name(                                                          \
      cudnnHandle_t handle, const void* alpha, A a, const void* a_data, B b, const void* b_data, \
      cudnnConvolutionDescriptor_t convolution, cudnnConvolution##Short##Algo_t algorithm,       \
      void* workspace, std::size_t bytes, const void* beta, Result result, void* result_data) {  \
    return for_##Name({*a, a_data}, {*b, b_data}, {*result, result_data}, *convolution)          \
        .run(handle, alpha, beta, algorithm, workspace, bytes);                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_DIRECTION(Forward, Fwd, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t,
                 cudnnTensorDescriptor_t)
DEFINE_DIRECTION(BackwardData, BwdData, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t,
                 cudnnTensorDescriptor_t)
DEFINE_DIRECTION(BackwardFilter, BwdFilter, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                 cudnnFilterDescriptor_t)

cudnnStatus_t cudnnConvolutionBackwardBias(cudnnHandle_t handle, const void* alpha,
                                           cudnnTensorDescriptor_t y, const void* y_data,
                                           const void* beta, cudnnTensorDescriptor_t biases,
                                           void* bias_data) {
  const Operand from{*y, y_data};
  const Operand to{*biases, bias_data};
  const auto channels = static_cast<std::size_t>(y->c);
  if (biases->c != y->c || biases->size() != channels) return CUDNN_STATUS_BAD_PARAM;
  return enqueue_on(
      handle, {bytes_of(from), bytes_of(to)},
      [=, times = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta)] {
        scale(to, kept);
        for (std::size_t i = 0; i < from.sides.size(); ++i)
          to.floats()[i % channels] += times * from.floats()[i];
      });
}
