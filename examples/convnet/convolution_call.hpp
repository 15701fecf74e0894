#pragma once

#include <cstddef>
#include <cstdint>

#include <yoke/api/tile.hpp>

/// One convolution on one tile, in any of its three directions. `x` is its input or that one's
/// gradient, and `y` likewise its output. Whichever of the two is not the tile's own has a halo.
struct ConvolutionCall {
  enum Direction : std::uint8_t {
    /// y = filters * x + biases, and then its ReLU.
    forward,
    /// x = the gradient that y gives it.
    backward,
    /// The gradients that x and y give are added to the filters and the biases.
    learning
  };

  Direction direction{};
  std::int64_t in_channels = 0;
  std::int64_t out_channels = 0;
  /// Only what the direction makes is written to.
  yoke::TileRows<float> x;
  yoke::TileRows<float> y;
  float* filters = nullptr;
  float* biases = nullptr;

  std::int64_t width() const { return x.row_elements / in_channels; }
  /// The rows of zeros that the convolution must see around `x`.
  std::int64_t padding_above() const { return x.begin - y.begin + 1; }
  std::int64_t padding_below() const { return y.end - x.end + 1; }
};
