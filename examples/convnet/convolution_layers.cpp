#include <algorithm>

#include "elementwise.hpp"
#include "layers.hpp"
#include "onednn.hpp"

#define CONVOLVES_ON_GPUS (YOKE_BUILDS_KERNELS && CONVNET_HAS_CUDNN)

#if CONVOLVES_ON_GPUS
#include "gpu_convolution.hpp"
#endif

namespace {

/// For a ConvolutionCall, which writes only to what its direction makes.
yoke::TileRows<float> as_operand(const yoke::TileRows<const float>& rows) {
  return {const_cast<float*>(rows.data),
          rows.images,
          rows.begin,
          rows.end,
          rows.image_rows,
          rows.row_elements};
}
float* as_operand(yoke::Span<float> side) { return const_cast<float*>(side.data()); }

void convolve(const yoke::CpuTile<float>& tile, const ConvolutionCall& call) {
  convolve_with_onednn(
      call, {tile.threads(), tile.scratch(), [&](std::size_t bytes) { return tile.spare(bytes); }});
}

struct Channels {
  int in;
  int out;

#if CONVOLVES_ON_GPUS
  static std::optional<Cudnn> setup(const yoke::GpuDevice&) { return Cudnn::open(); }
#endif
};

struct Convolve : Channels {
  using Value = float;

  ConvolutionCall call_for(const auto& tile) const {
    return {ConvolutionCall::forward,
            in,
            out,
            as_operand(tile.template input<float>(0)),
            tile.output(),
            as_operand(tile.template side<float>(0)),
            as_operand(tile.template side<float>(1))};
  }

  void map_tile(yoke::CpuTile<float>& tile) const { convolve(tile, call_for(tile)); }

#if CONVOLVES_ON_GPUS
  struct BiasAndRelu {
    yoke::TileRows<float> y;
    const float* biases;
    int channels;

    YOKE_HD void operator()(std::int64_t image, std::int64_t row, int column, int channel) const {
      float& value = y.at(image, row)[column * channels + channel];
      const float biased = value + biases[channel];
      value = biased < 0 ? 0 : biased;
    }
  };

  void map_tile(yoke::GpuTile<float>& tile, Cudnn& cudnn) const {
    const ConvolutionCall call = call_for(tile);
    GpuConvolver(cudnn, tile).convolve(call);
    for_each_element(tile, out, BiasAndRelu{call.y, call.biases, out});
  }
#endif
};

struct ConvolveBackward : Channels {
  using Value = float;

  template <bool Adds>
  struct ThroughRelu {
    yoke::TileRows<float> gradient;
    yoke::TileRows<const float> x;
    yoke::TileRows<const float> so_far;
    int channels;

    YOKE_HD void operator()(std::int64_t image, std::int64_t row, int column, int channel) const {
      const int at = column * channels + channel;
      float value = gradient.at(image, row)[at];
      if constexpr (Adds) value += so_far.at(image, row)[at];
      gradient.at(image, row)[at] = x.at(image, row)[at] > 0 ? value : 0;
    }
  };

  ConvolutionCall call_for(const auto& tile) const {
    return {ConvolutionCall::backward,
            in,
            out,
            tile.output(),
            as_operand(tile.template input<float>(1)),
            as_operand(tile.template side<float>(0))};
  }

  void finish(const auto& tile) const {
    const yoke::TileRows<const float> x = tile.template input<float>(0);
    if (tile.input_count() == 2)
      return for_each_element(tile, in, ThroughRelu<false>{tile.output(), x, {}, in});
    for_each_element(tile, in,
                     ThroughRelu<true>{tile.output(), x, tile.template input<float>(2), in});
  }

  void map_tile(yoke::CpuTile<float>& tile) const {
    convolve(tile, call_for(tile));
    finish(tile);
  }
#if CONVOLVES_ON_GPUS
  void map_tile(yoke::GpuTile<float>& tile, Cudnn& cudnn) const {
    GpuConvolver(cudnn, tile).convolve(call_for(tile));
    finish(tile);
  }
#endif
};

struct Learn : Channels {
  using Value = float;

  std::size_t sum_count() const {
    return (filter_taps * static_cast<std::size_t>(in) + 1) * static_cast<std::size_t>(out);
  }

  ConvolutionCall call_for(const auto& tile) const {
    return {ConvolutionCall::learning,
            in,
            out,
            as_operand(tile.template input<float>(0)),
            as_operand(tile.template input<float>(1)),
            tile.sums().data(),
            tile.sums().last(static_cast<std::size_t>(out)).data()};
  }

  void map_tile(yoke::CpuTile<float>& tile) const { convolve(tile, call_for(tile)); }
#if CONVOLVES_ON_GPUS
  void map_tile(yoke::GpuTile<float>& tile, Cudnn& cudnn) const {
    GpuConvolver(cudnn, tile).convolve(call_for(tile));
  }
#endif
};

Channels channels_of(const Convolution& convolution) {
  return {static_cast<int>(convolution.in_channels), static_cast<int>(convolution.out_channels)};
}

/// Adds the costs, which are the same in all three directions. `x` is the convolution's input.
yoke::Layer costing(yoke::Layer layer, const Floats& x, const Convolution& convolution) {
  const std::uint64_t width = x.shape().row_elements / convolution.in_channels;
  layer.work_per_row = 2 * static_cast<double>(convolution.filter_count() * width);
  const auto has_halo = [](const yoke::LayerInput& input) { return input.window.halo > 0; };
  const yoke::ArrayShape& padded = std::ranges::find_if(layer.inputs, has_halo)->array.shape();
  // A GPU may pad one row with its halo, and cuDNN copy all its operands into another layout.
  const std::uint64_t gpu_floats = 5 * padded.row_elements + convolution.filter_count() +
                                   width * (convolution.in_channels + convolution.out_channels);
  layer.scratch_bytes =
      std::max(onednn_scratch_bytes(convolution.in_channels, convolution.out_channels),
               gpu_floats * sizeof(float) + 4096);
  return layer;
}

}  // namespace

Floats convolved(const Floats& x, const Convolution& convolution) {
  const yoke::Layer layer{
      .inputs = {{x, {.halo = 1}}},
      .sides = {convolution.filters, convolution.biases},
      .row_elements = x.shape().row_elements / convolution.in_channels * convolution.out_channels};
  return yoke::layer(Convolve{channels_of(convolution)}, costing(layer, x, convolution));
}

Floats convolved_backward(const Floats& x, const Floats& y_gradient, const Convolution& convolution,
                          const std::optional<Floats>& so_far) {
  yoke::Layer layer{.inputs = {x, {y_gradient, {.halo = 1}}}, .sides = {convolution.filters}};
  if (so_far) layer.inputs.emplace_back(*so_far);
  return yoke::layer(ConvolveBackward{channels_of(convolution)}, costing(layer, x, convolution));
}

yoke::Sums<float> parameter_gradients(const Floats& x, const Floats& y_gradient,
                                      const Convolution& convolution) {
  return yoke::layer(Learn{channels_of(convolution)},
                     costing({.inputs = {{x, {.halo = 1}}, y_gradient}}, x, convolution));
}
