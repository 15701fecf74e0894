#include "cudnn.hpp"

#include <array>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <cudnn.h>
#include <dlfcn.h>

// cuDNN 9 marks these calls as deprecated in favour of graphs. They pick from the same engines, and
// cuDNN 8, the last for older GPUs, has them too.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/// The function `name` of the loaded library.
#define CUDNN(name) function_named<decltype(name)>(#name)
#define CHECKED(name, ...) check(CUDNN(name)(__VA_ARGS__), #name)

namespace {

/// Prefers a cuDNN that the program already has. The library is never unloaded.
std::optional<void*> library() {
  static const std::optional<void*> loaded = []() -> std::optional<void*> {
    if (dlsym(RTLD_DEFAULT, "cudnnCreate") != nullptr) return RTLD_DEFAULT;
    void* opened =
        dlopen(("libcudnn.so." + std::to_string(CUDNN_MAJOR)).c_str(), RTLD_NOW | RTLD_LOCAL);
    return opened != nullptr ? std::optional(opened) : std::nullopt;
  }();
  return loaded;
}

template <class Function>
Function* function_named(const char* name) {
  void* found = dlsym(*library(), name);
  if (found == nullptr) throw std::runtime_error(std::string("this cuDNN lacks ") + name);
  return reinterpret_cast<Function*>(found);
}

void check(cudnnStatus_t status, const char* call) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error(std::string(call) + ": " + CUDNN(cudnnGetErrorString)(status));
}

/// Whether another algorithm may do: this one may want other alignment, or for it more workspace.
/// cuDNN 9 gives the reason as one of the numbers after the category's own.
bool is_refusal(cudnnStatus_t status) {
  const int category = CUDNN_MAJOR >= 9 ? status / 1000 * 1000 : status;
  return category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM;
}

template <class Object>
using Owned = std::unique_ptr<Object, cudnnStatus_t (*)(Object*)>;

template <class Object>
Owned<Object> make(cudnnStatus_t (*create)(Object**), cudnnStatus_t (*destroy)(Object*)) {
  Object* made = nullptr;
  check(create(&made), "making a descriptor");
  return {made, destroy};
}

Owned<cudnnTensorStruct> make_tensor() {
  return make(CUDNN(cudnnCreateTensorDescriptor), CUDNN(cudnnDestroyTensorDescriptor));
}

void set_tensor(const Owned<cudnnTensorStruct>& tensor, const yoke::TileRows<float>& rows,
                std::int64_t channels) {
  CHECKED(cudnnSetTensor4dDescriptor, tensor.get(), CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT,
          static_cast<int>(rows.images), static_cast<int>(channels), static_cast<int>(rows.rows()),
          static_cast<int>(rows.row_elements / channels));
}

/// cuDNN counts a tensor's elements in an int.
bool is_too_large(const yoke::TileRows<float>& rows) {
  return rows.size() > std::numeric_limits<int>::max();
}

template <class Descriptor>
struct Operand {
  Descriptor descriptor;
  float* data;
};

struct Algorithm {
  int number = 0;
  std::size_t workspace_bytes = 0;
};

}  // namespace

struct Cudnn::State {
  Owned<cudnnContext> handle;
  Owned<cudnnTensorStruct> x = make_tensor();
  Owned<cudnnTensorStruct> y = make_tensor();
  Owned<cudnnFilterStruct> filters =
      make(CUDNN(cudnnCreateFilterDescriptor), CUDNN(cudnnDestroyFilterDescriptor));
  Owned<cudnnConvolutionStruct> convolution =
      make(CUDNN(cudnnCreateConvolutionDescriptor), CUDNN(cudnnDestroyConvolutionDescriptor));
  /// By direction and shape; the best first.
  std::map<std::array<std::int64_t, 7>, std::vector<Algorithm>> algorithms{};

  /// The three directions' calls have one form, with two operands and a result.
  template <class Rank, class A, class B, class Result>
  bool run(std::vector<Algorithm>& ranked, const Workspace& workspace, float kept, Operand<A> a,
           Operand<B> b, Operand<Result> result, auto* rank, auto* measure, auto* execute) {
    using Number = decltype(Rank::algo);
    if (ranked.empty()) {
      std::array<Rank, 8> ranks{};
      int count = 0;
      check(rank(handle.get(), a.descriptor, b.descriptor, convolution.get(), result.descriptor,
                 static_cast<int>(ranks.size()), &count, ranks.data()),
            "ranking cuDNN's algorithms");
      for (const Rank& next : std::span(ranks).first(static_cast<std::size_t>(count))) {
        // The ranking's own figure may be for another math type than the descriptor's.
        std::size_t bytes = 0;
        if (next.status == CUDNN_STATUS_SUCCESS &&
            measure(handle.get(), a.descriptor, b.descriptor, convolution.get(), result.descriptor,
                    next.algo, &bytes) == CUDNN_STATUS_SUCCESS)
          ranked.push_back({next.algo, bytes});
      }
    }
    const float one = 1;
    for (const auto [number, bytes] : ranked) {
      const std::span<std::byte> memory = workspace(bytes);
      if (memory.size() < bytes) continue;
      const cudnnStatus_t status =
          execute(handle.get(), &one, a.descriptor, a.data, b.descriptor, b.data, convolution.get(),
                  static_cast<Number>(number), memory.data(), memory.size(), &kept,
                  result.descriptor, result.data);
      if (is_refusal(status)) continue;
      check(status, "convolving with cuDNN");
      return true;
    }
    return false;
  }
};

std::optional<Cudnn> Cudnn::open() {
  cudnnHandle_t handle = nullptr;
  if (!library() || CUDNN(cudnnCreate)(&handle) != CUDNN_STATUS_SUCCESS) return std::nullopt;
  return Cudnn(std::make_shared<State>(State{{handle, CUDNN(cudnnDestroy)}}));
}

bool Cudnn::convolve(const ConvolutionCall& call, CUstream_st* stream, const Workspace& workspace) {
  if (is_too_large(call.x) || is_too_large(call.y)) return false;
  State& it = *state_;
  CHECKED(cudnnSetStream, it.handle.get(), stream);
  set_tensor(it.x, call.x, call.in_channels);
  set_tensor(it.y, call.y, call.out_channels);
  CHECKED(cudnnSetFilter4dDescriptor, it.filters.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC,
          static_cast<int>(call.out_channels), static_cast<int>(call.in_channels), 3, 3);
  CHECKED(cudnnSetConvolution2dDescriptor, it.convolution.get(),
          static_cast<int>(call.padding_above()), 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
          CUDNN_DATA_FLOAT);
  CHECKED(cudnnSetConvolutionMathType, it.convolution.get(), CUDNN_FMA_MATH);

  std::vector<Algorithm>& ranked =
      it.algorithms[{call.direction, call.in_channels, call.out_channels, call.x.images,
                     call.x.rows(), call.y.rows(), call.width()}];
  const Operand<cudnnTensorDescriptor_t> x{it.x.get(), call.x.data};
  const Operand<cudnnTensorDescriptor_t> y{it.y.get(), call.y.data};
  const Operand<cudnnFilterDescriptor_t> filters{it.filters.get(), call.filters};
  if (call.direction == ConvolutionCall::forward) {
    return it.run<cudnnConvolutionFwdAlgoPerf_t>(
        ranked, workspace, 0, x, filters, y, CUDNN(cudnnGetConvolutionForwardAlgorithm_v7),
        CUDNN(cudnnGetConvolutionForwardWorkspaceSize), CUDNN(cudnnConvolutionForward));
  }
  if (call.direction == ConvolutionCall::backward) {
    return it.run<cudnnConvolutionBwdDataAlgoPerf_t>(
        ranked, workspace, 0, filters, y, x, CUDNN(cudnnGetConvolutionBackwardDataAlgorithm_v7),
        CUDNN(cudnnGetConvolutionBackwardDataWorkspaceSize), CUDNN(cudnnConvolutionBackwardData));
  }
  return it.run<cudnnConvolutionBwdFilterAlgoPerf_t>(
      ranked, workspace, 1, x, y, filters, CUDNN(cudnnGetConvolutionBackwardFilterAlgorithm_v7),
      CUDNN(cudnnGetConvolutionBackwardFilterWorkspaceSize), CUDNN(cudnnConvolutionBackwardFilter));
}

void Cudnn::add_bias_gradients(const ConvolutionCall& call, CUstream_st* stream) {
  State& it = *state_;
  const float one = 1;
  CHECKED(cudnnSetStream, it.handle.get(), stream);
  set_tensor(it.y, call.y, call.out_channels);
  set_tensor(it.x, {.images = 1, .end = 1, .row_elements = call.out_channels}, call.out_channels);
  CHECKED(cudnnConvolutionBackwardBias, it.handle.get(), &one, it.y.get(), call.y.data, &one,
          it.x.get(), call.biases);
}
