#include "resize.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace {

constexpr int weight_bits = 22;
constexpr std::int32_t half = 1 << (weight_bits - 1);

/// What one pixel takes from those from `first` on, along one axis.
struct Taps {
  std::size_t first = 0;
  std::vector<std::int32_t> weights{};
};

/// For the `side` pixels in the middle, when `size` are scaled to `scaled`.
std::vector<Taps> taps_for(int size, double scaled, int side) {
  const double step = size / scaled;
  const double reach = std::max(step, 1.0);
  const double offset = std::nearbyint((scaled - side) / 2);
  std::vector<Taps> all(static_cast<std::size_t>(side));
  for (std::size_t pixel = 0; pixel < all.size(); ++pixel) {
    const double centre = (offset + static_cast<double>(pixel) + 0.5) * step;
    const int first = std::max(static_cast<int>(std::floor(centre - reach + 0.5)), 0);
    const int end = std::min(static_cast<int>(std::floor(centre + reach + 0.5)), size);
    const auto weight_of = [&](int at) {
      return std::max(1 - std::abs((at - centre + 0.5) / reach), 0.0);
    };
    double sum = 0;
    for (int at = first; at < end; ++at) sum += weight_of(at);
    all[pixel].first = static_cast<std::size_t>(first);
    for (int at = first; at < end; ++at)
      all[pixel].weights.push_back(
          static_cast<std::int32_t>(std::lround(weight_of(at) / sum * (1 << weight_bits))));
  }
  return all;
}

std::uint8_t rounded(std::int32_t sum) {
  return static_cast<std::uint8_t>(std::min(sum >> weight_bits, 255));
}

}  // namespace

void scale_and_crop(const Image& image, int side, std::span<std::uint8_t> square) {
  const double target = std::floor(side * 8.0 / 7);
  const auto scaled = [&](int size) {
    return std::floor(target * size / std::min(image.width, image.height));
  };
  const std::vector<Taps> across = taps_for(image.width, scaled(image.width), side);
  const std::vector<Taps> down = taps_for(image.height, scaled(image.height), side);

  const std::size_t top = down.front().first;
  const std::size_t row_bytes = 3 * across.size();
  std::vector<std::uint8_t> narrow((down.back().first + down.back().weights.size() - top) *
                                   row_bytes);
  std::uint8_t* to = narrow.data();
  for (std::size_t row = top; to != narrow.data() + narrow.size(); ++row) {
    for (const Taps& taps : across) {
      const std::uint8_t* from =
          &image.pixels[3 * (row * static_cast<std::size_t>(image.width) + taps.first)];
      std::array sums{half, half, half};
      for (const std::int32_t weight : taps.weights) {
        for (std::int32_t& sum : sums) sum += weight * *from++;
      }
      for (const std::int32_t sum : sums) *to++ = rounded(sum);
    }
  }

  std::vector<std::int32_t> sums;
  to = square.data();
  for (const Taps& taps : down) {
    sums.assign(row_bytes, half);
    const std::uint8_t* from = &narrow[(taps.first - top) * row_bytes];
    for (const std::int32_t weight : taps.weights) {
      for (std::int32_t& sum : sums) sum += weight * *from++;
    }
    to = std::ranges::transform(sums, to, rounded).out;
  }
}
