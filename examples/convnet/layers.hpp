#pragma once

// The network's layers, and those of its gradients. None of these computes anything yet.

#include <cstdint>
#include <optional>
#include <vector>

#include "network.hpp"

using Floats = yoke::Array<float>;
/// For each element of a pooling's result, which of its four inputs it is.
using Winners = yoke::Array<std::uint8_t>;

/// With its biases and its ReLU.
Floats convolved(const Floats& x, const Convolution& convolution);

/// The gradient of `x`, before the ReLU that made it, from that of the convolution's output. It is
/// added to `so_far`, which is what other output channels gave.
Floats convolved_backward(const Floats& x, const Floats& y_gradient, const Convolution& convolution,
                          const std::optional<Floats>& so_far);

/// Those of the filters, and then of the biases.
yoke::Sums<float> parameter_gradients(const Floats& x, const Floats& y_gradient,
                                      const Convolution& convolution);

Floats pooled(const Floats& y, std::uint32_t channels);
Winners pooling_winners(const Floats& y, std::uint32_t channels);
/// For an input of `y_shape`.
Floats pooled_backward(const Floats& gradient, const Winners& winners, yoke::ArrayShape y_shape,
                       std::uint32_t channels);

/// The channels of `parts`, one after another, in rows of `width` pixels.
Floats joined_channels(const std::vector<Floats>& parts, std::uint64_t width);
Floats some_channels(const Floats& all, std::uint32_t channels, std::uint32_t first,
                     std::uint32_t count);

/// The loss is half the mean square of `output`.
yoke::Sums<double> loss_of(const Floats& output);
Floats loss_gradient(const Floats& output);
