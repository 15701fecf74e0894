#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "convolution_call.hpp"

/// What a call may use. All of it counts against the device's memory.
struct CpuResources {
  std::uint32_t threads = 1;
  /// At least onednn_scratch_bytes().
  std::span<std::byte> scratch;
  std::function<std::span<std::byte>(std::size_t bytes)> spare;
};

/// Holds the filters in oneDNN's own layout, whose blocks have up to 64 channels, and a little
/// more.
constexpr std::uint64_t onednn_scratch_bytes(std::uint64_t in_channels,
                                             std::uint64_t out_channels) {
  const auto padded = [](std::uint64_t channels) { return (channels + 63) / 64 * 64; };
  return 9 * padded(in_channels) * padded(out_channels) * sizeof(float) +
         (std::uint64_t{256} << 10);
}

/// Throws yoke::Error.
void convolve_with_onednn(const ConvolutionCall& call, const CpuResources& resources);
