#pragma once

// The little of cuDNN that convnet uses. The library is loaded when first needed, so the program
// also starts on a node that lacks it.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "convolution_call.hpp"

/// A handle on the GPU that was current when it was opened. It computes in true float, never TF32.
class Cudnn {
 public:
  /// Gives that much device memory, or none.
  using Workspace = std::function<std::span<std::byte>(std::size_t bytes)>;

  /// Nothing if there is no cuDNN of the major version that this was built with, or it cannot start
  /// on this GPU.
  static std::optional<Cudnn> open();

  /// Enqueues the convolution alone: neither biases nor their gradients, nor the ReLU. The padding
  /// above and below must be the same. False, with nothing enqueued, if no algorithm will run in
  /// the workspace that it gets. This and the next throw std::runtime_error, and not yoke::Error,
  /// which would end the job: so yoke tries another device, and goes on without this one.
  bool convolve(const ConvolutionCall& call, CUstream_st* stream, const Workspace& workspace);

  /// Enqueues the rest of `learning`.
  void add_bias_gradients(const ConvolutionCall& call, CUstream_st* stream);

 private:
  struct State;

  explicit Cudnn(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};
