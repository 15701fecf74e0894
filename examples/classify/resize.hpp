#pragma once

#include <cstdint>
#include <span>

#include "jpeg.hpp"

/// Scales the shorter side to 8/7 of `side`, and gives the square of that `side` in the middle. The
/// filter is a triangle as wide as the scale. Its rounding is such that torchvision's Resize and
/// CenterCrop give the same pixels.
void scale_and_crop(const Image& image, int side, std::span<std::uint8_t> square);
