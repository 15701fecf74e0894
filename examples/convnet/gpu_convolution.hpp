#pragma once

// Cuts a tile's convolution into calls that cuDNN can make. It pads above and below alike, and a
// tile at an image's edge needs padding on one side only.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

#include <cuda_runtime.h>

#include <yoke/yoke.hpp>

#include "cudnn.hpp"

template <class Value>
class GpuConvolver {
 public:
  /// The tile's scratch must hold three rows of the array that has a halo.
  GpuConvolver(Cudnn& cudnn, const yoke::GpuTile<Value>& tile) : cudnn_(cudnn), tile_(tile) {}

  void convolve(ConvolutionCall call) const {
    const Rows own = own_of(call);
    const bool has_above = halo_of(call).begin < own.begin;
    const bool has_below = halo_of(call).end > own.end;
    if (has_above == has_below && try_call(call, tile_.scratch())) return;
    if (own.images > 1) {
      convolve(with_images(call, 0, own.images / 2));
      return convolve(with_images(call, own.images / 2, own.images));
    }
    if (own.rows() == 1) return convolve_padded_row(call);
    // Either an edge row comes off, or there was too little workspace for so many rows.
    const std::int64_t cut = has_above == has_below ? own.begin + own.rows() / 2
                             : has_above            ? own.end - 1
                                                    : own.begin + 1;
    convolve(with_rows(call, own.begin, cut));
    convolve(with_rows(call, cut, own.end));
  }

 private:
  using Rows = yoke::TileRows<float>;

  static Rows& own_of(ConvolutionCall& call) {
    return call.direction == ConvolutionCall::backward ? call.x : call.y;
  }
  static Rows& halo_of(ConvolutionCall& call) {
    return call.direction == ConvolutionCall::backward ? call.y : call.x;
  }

  static ConvolutionCall with_images(ConvolutionCall call, std::int64_t begin, std::int64_t end) {
    for (Rows* rows : {&call.x, &call.y}) {
      rows->data = rows->at(begin, rows->begin);
      rows->images = end - begin;
    }
    return call;
  }

  static ConvolutionCall with_rows(ConvolutionCall call, std::int64_t begin, std::int64_t end) {
    const auto narrow = [](Rows& rows, std::int64_t first, std::int64_t last) {
      first = std::max(first, rows.begin);
      rows.data = rows.at(0, first);
      rows.begin = first;
      rows.end = std::min(last, rows.end);
    };
    narrow(own_of(call), begin, end);
    narrow(halo_of(call), begin - 1, end + 1);
    return call;
  }

  bool try_call(const ConvolutionCall& call, std::span<std::byte> scratch) const {
    const auto workspace = [&](std::size_t bytes) {
      return bytes <= scratch.size() ? scratch : tile_.spare(bytes);
    };
    if (!cudnn_.convolve(call, tile_.stream(), workspace)) return false;
    if (call.direction == ConvolutionCall::learning)
      cudnn_.add_bias_gradients(call, tile_.stream());
    return true;
  }

  /// Through a copy of its halo that has rows of zeros for what lies beyond the image.
  void convolve_padded_row(ConvolutionCall call) const {
    const Rows there = halo_of(call);
    Rows& padded = halo_of(call);
    padded.data = reinterpret_cast<float*>(tile_.scratch().data());
    padded.begin = own_of(call).begin - 1;
    padded.end = padded.begin + 3;
    const auto bytes_of = [](const Rows& rows) {
      return static_cast<std::size_t>(rows.size()) * sizeof(float);
    };
    if (cudaMemsetAsync(padded.data, 0, bytes_of(padded), tile_.stream()) != cudaSuccess ||
        cudaMemcpyAsync(padded.at(0, there.begin), there.data, bytes_of(there),
                        cudaMemcpyDeviceToDevice, tile_.stream()) != cudaSuccess)
      throw std::runtime_error("cannot pad a row on the GPU");
    if (!try_call(call, tile_.scratch().subspan((bytes_of(padded) + 255) / 256 * 256)))
      throw std::runtime_error("cuDNN has no algorithm for this GPU and this memory");
  }

  Cudnn& cudnn_;
  const yoke::GpuTile<Value>& tile_;
};
