#include "network.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace {

/// Number `index` of a stream, from -1 to 1, by SplitMix64's mixing function.
float seeded_number(std::uint64_t stream, std::uint64_t index) {
  const auto mix = [](std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  };
  const std::uint64_t bits = mix(mix(stream) + (index + 1) * 0x9e3779b97f4a7c15);
  return static_cast<float>(static_cast<std::int32_t>(bits >> 40)) * 0x1p-23F - 1;
}

struct SeededRows {
  using Item = yoke::Span<float>;
  static constexpr bool copy_to_ranks = true;

  yoke::ArrayShape shape;
  std::uint64_t seed;

  std::uint64_t size() const { return shape.images * shape.rows; }
  void read(std::uint64_t begin, std::uint64_t end, yoke::ItemWriter<Item>& out) const {
    float* next = out.extend(end - begin, shape.row_elements);
    for (std::uint64_t i = begin * shape.row_elements; i < end * shape.row_elements; ++i)
      *next++ = seeded_number(~seed, i);
  }
};

/// Transposes the `rows` by `columns` matrix of each output channel.
void transpose_filters(std::span<const float> from, std::size_t rows, std::size_t columns,
                       float* to) {
  for (std::size_t first = 0; first < from.size(); first += rows * columns) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column)
        to[first + column * rows + row] = from[first + row * columns + column];
    }
  }
}

}  // namespace

Convolution Convolution::part(std::uint32_t group, std::uint32_t groups) const {
  const std::uint32_t first = first_channel(group, groups);
  const std::uint32_t count = first_channel(group + 1, groups) - first;
  const std::size_t each = filter_taps * in_channels;
  return {in_channels, count, is_pooled, filters.part(first * each, count * each),
          biases.part(first, count)};
}

Network vgg16(std::uint32_t channels) {
  struct Block {
    int convolutions;
    std::uint32_t widening;
  };
  Network network;
  for (const Block block : std::array<Block, 5>{{{2, 1}, {2, 2}, {3, 4}, {3, 8}, {3, 8}}}) {
    for (int i = 1; i <= block.convolutions; ++i) {
      network.push_back({network.empty() ? image_channels : network.back().out_channels,
                         channels * block.widening, i == block.convolutions});
    }
  }
  return network;
}

std::size_t parameter_count(const Network& network) {
  std::size_t count = 0;
  for (const Convolution& convolution : network) count += convolution.parameter_count();
  return count;
}

std::vector<float> seeded_parameters(const Network& network, std::uint64_t seed) {
  constexpr float largest_bias = 0.1F;
  std::vector<float> parameters(parameter_count(network));
  std::size_t next = 0;
  for (const Convolution& convolution : network) {
    const float largest =
        std::sqrt(6.0F / static_cast<float>(filter_taps * convolution.in_channels));
    for (std::size_t i = 0; i < convolution.parameter_count(); ++i, ++next)
      parameters[next] =
          seeded_number(seed, next) * (i < convolution.filter_count() ? largest : largest_bias);
  }
  return parameters;
}

void set_parameters(Network& network, std::span<const float> parameters) {
  std::vector<float> filters;
  for (Convolution& convolution : network) {
    filters.resize(convolution.filter_count());
    transpose_filters(parameters.first(filters.size()), convolution.in_channels, filter_taps,
                      filters.data());
    const std::span<const float> biases =
        parameters.subspan(filters.size(), convolution.out_channels);
    convolution.filters = yoke::Constant(filters);
    convolution.biases = yoke::Constant(std::vector(biases.begin(), biases.end()));
    parameters = parameters.subspan(convolution.parameter_count());
  }
}

void place_gradients(const Network& network, std::size_t index, std::uint32_t first_channel,
                     yoke::Span<float> gradients, std::span<float> all) {
  for (std::size_t i = 0; i < index; ++i) all = all.subspan(network[i].parameter_count());
  const Convolution& whole = network[index];
  const std::size_t each = filter_taps * whole.in_channels;
  const std::size_t filter_count = gradients.size() / (each + 1) * each;
  transpose_filters({gradients.data(), filter_count}, filter_taps, whole.in_channels,
                    &all[first_channel * each]);
  std::copy(gradients.begin() + filter_count, gradients.end(),
            &all[whole.filter_count() + first_channel]);
}

yoke::Array<float> seeded_images(yoke::ArrayShape shape, std::uint64_t seed) {
  return yoke::tiles(yoke::dataset(SeededRows{shape, seed}), shape);
}
