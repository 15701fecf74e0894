// The layers that need no library. One `map_tile` serves both kinds of device where it can.

#include "elementwise.hpp"
#include "layers.hpp"

namespace {

using In = yoke::TileRows<const float>;

/// Gives the greatest of four, or which that is. Of equal ones the first wins, and a NaN always
/// does, as in PyTorch.
template <class Result>
struct Pool {
  using Value = Result;
  int channels;

  struct Operation {
    yoke::TileRows<Result> out;
    In in;
    int channels;

    YOKE_HD void operator()(std::int64_t image, std::int64_t row, int column, int channel) const {
      const float* upper = in.at(image, 2 * row) + (2 * column * channels + channel);
      const float* lower = upper + in.row_elements;
      float best = *upper;
      int winner = 0;
      const auto contest = [&](float value, int place) {
        const bool wins = !(value <= best) & (best == best);
        best = wins ? value : best;
        winner = wins ? place : winner;
      };
      contest(upper[channels], 1);
      contest(*lower, 2);
      contest(lower[channels], 3);
      if constexpr (std::is_same_v<Result, float>) {
        out.at(image, row)[column * channels + channel] = best;
      } else {
        out.at(image, row)[column * channels + channel] = static_cast<Result>(winner);
      }
    }
  };

  void map_tile(auto& tile) const {
    for_each_element(tile, channels,
                     Operation{tile.output(), tile.template input<float>(0), channels});
  }
};

struct PoolBackward {
  using Value = float;
  int channels;

  struct Operation {
    yoke::TileRows<float> out;
    In gradient;
    yoke::TileRows<const std::uint8_t> winners;
    int channels;

    YOKE_HD void operator()(std::int64_t image, std::int64_t row, int column, int channel) const {
      float value = 0;
      // An odd last row or column is in no pool.
      if (gradient.has(row / 2) && column / 2 * std::int64_t{channels} < gradient.row_elements) {
        const int at = column / 2 * channels + channel;
        const float pooled = gradient.at(image, row / 2)[at];
        value = winners.at(image, row / 2)[at] == row % 2 * 2 + column % 2 ? pooled : 0;
      }
      out.at(image, row)[column * channels + channel] = value;
    }
  };

  void map_tile(auto& tile) const {
    for_each_element(tile, channels,
                     Operation{tile.output(), tile.template input<float>(0),
                               tile.template input<std::uint8_t>(1), channels});
  }
};

/// The output has the channels of all inputs, one after another, from `first` on, each times
/// `scale`.
struct CopyChannels {
  using Value = float;
  int width;
  int first = 0;
  float scale = 1;

  struct Operation {
    yoke::TileRows<float> out;
    In in;
    int out_channels;
    int in_channels;
    /// From a channel of the output to that of this input.
    int shift;
    float scale;

    YOKE_HD void operator()(std::int64_t image, std::int64_t row, int column, int channel) const {
      if (channel + shift < 0 || channel + shift >= in_channels) return;
      out.at(image, row)[column * out_channels + channel] =
          scale * in.at(image, row)[column * in_channels + channel + shift];
    }
  };

  void map_tile(auto& tile) const {
    const auto channels = static_cast<int>(tile.output().row_elements / width);
    int shift = first;
    for (std::size_t i = 0; i < tile.input_count(); ++i) {
      const In in = tile.template input<float>(i);
      const auto in_channels = static_cast<int>(in.row_elements / width);
      for_each_element(tile, channels,
                       Operation{tile.output(), in, channels, in_channels, shift, scale});
      shift -= in_channels;
    }
  }
};

#if YOKE_BUILDS_KERNELS
__global__ void __launch_bounds__(row_threads) add_squares(In in, double scale, double* sum) {
  double own = 0;
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < in.size(); i += step)
    own += static_cast<double>(in.data[i]) * in.data[i];
  for (unsigned lanes = 16; lanes > 0; lanes /= 2) own += __shfl_down_sync(0xffffffffU, own, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, scale * own);
}
#endif

struct Loss {
  using Value = double;
  double scale;

  static int sum_count() { return 1; }

  void map_tile(yoke::CpuTile<double>& tile) const {
    const In in = tile.input<float>(0);
    double sum = 0;
    for (std::int64_t i = 0; i < in.size(); ++i)
      sum += static_cast<double>(in.data[i]) * in.data[i];
    tile.sums()[0] += scale * sum;
  }
#if YOKE_BUILDS_KERNELS
  void map_tile(yoke::GpuTile<double>& tile) const {
    const In in = tile.input<float>(0);
    const auto blocks = static_cast<unsigned>(
        std::min<std::int64_t>(in.size() / (8 * std::int64_t{row_threads}) + 1, 256));
    yoke::launch(add_squares, {blocks, row_threads, 0, tile.stream()}, in, scale,
                 tile.sums().data());
  }
#endif
};

template <class Result>
yoke::Array<Result> pool(const Floats& y, std::uint32_t channels) {
  const std::uint64_t row_elements = y.shape().row_elements / channels / 2 * channels;
  return yoke::layer(Pool<Result>{static_cast<int>(channels)},
                     {.inputs = {{y, {.stride = 2}}},
                      .row_elements = row_elements,
                      .work_per_row = 3 * static_cast<double>(row_elements)});
}

}  // namespace

Floats pooled(const Floats& y, std::uint32_t channels) { return pool<float>(y, channels); }

Winners pooling_winners(const Floats& y, std::uint32_t channels) {
  return pool<std::uint8_t>(y, channels);
}

Floats pooled_backward(const Floats& gradient, const Winners& winners, yoke::ArrayShape y_shape,
                       std::uint32_t channels) {
  return yoke::layer(PoolBackward{static_cast<int>(channels)},
                     {.inputs = {{gradient, {.spread = 2}}, {winners, {.spread = 2}}},
                      .rows = y_shape.rows,
                      .row_elements = y_shape.row_elements});
}

Floats joined_channels(const std::vector<Floats>& parts, std::uint64_t width) {
  yoke::Layer layer{.inputs = {parts.begin(), parts.end()}};
  for (const Floats& part : parts) layer.row_elements += part.shape().row_elements;
  return yoke::layer(CopyChannels{static_cast<int>(width)}, layer);
}

Floats some_channels(const Floats& all, std::uint32_t channels, std::uint32_t first,
                     std::uint32_t count) {
  const std::uint64_t width = all.shape().row_elements / channels;
  return yoke::layer(CopyChannels{static_cast<int>(width), static_cast<int>(first)},
                     {.inputs = {all}, .row_elements = width * count});
}

yoke::Sums<double> loss_of(const Floats& output) {
  return yoke::layer(Loss{0.5 / static_cast<double>(output.shape().elements())},
                     {.inputs = {output}});
}

Floats loss_gradient(const Floats& output) {
  return yoke::layer(CopyChannels{1, 0, 1 / static_cast<float>(output.shape().elements())},
                     {.inputs = {output}});
}
