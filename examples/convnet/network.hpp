#pragma once

// VGG-16's thirteen convolutions: 3 by 3, padded by 1, each with a bias and a ReLU. An array's row
// holds pixel after pixel, and each pixel its channels.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <yoke/yoke.hpp>

inline constexpr std::uint32_t image_channels = 3;
inline constexpr std::size_t filter_taps = 9;

struct Convolution {
  std::uint32_t in_channels = 0;
  std::uint32_t out_channels = 0;
  /// Whether a 2 by 2 max pooling follows.
  bool is_pooled = false;
  /// By output channel, row, column and input channel.
  yoke::Constant filters{std::vector<float>{}};
  yoke::Constant biases{std::vector<float>{}};

  std::size_t filter_count() const { return filter_taps * in_channels * out_channels; }
  std::size_t parameter_count() const { return filter_count() + out_channels; }
  /// Part `group` of `groups`, which divide its output channels evenly or nearly so.
  std::uint32_t first_channel(std::uint32_t group, std::uint32_t groups) const {
    return group * out_channels / groups;
  }
  Convolution part(std::uint32_t group, std::uint32_t groups) const;
};

using Network = std::vector<Convolution>;

/// With no weights yet. The first block has `channels`.
Network vgg16(std::uint32_t channels);

// Parameters and their gradients are one vector, as torch.nn.utils.parameters_to_vector gives it:
// each convolution's filters by output channel, input channel, row and column, and then its biases.

std::size_t parameter_count(const Network& network);
/// Uniform, and scaled so that activations keep their size from layer to layer.
std::vector<float> seeded_parameters(const Network& network, std::uint64_t seed);
void set_parameters(Network& network, std::span<const float> parameters);

/// Copies the `gradients` of a part of `network[index]`, which are in the order of its own filters
/// and biases, to their places among `all`.
void place_gradients(const Network& network, std::size_t index, std::uint32_t first_channel,
                     yoke::Span<float> gradients, std::span<float> all);

/// From -1 to 1. Each rank makes the rows that it needs.
yoke::Array<float> seeded_images(yoke::ArrayShape shape, std::uint64_t seed);
