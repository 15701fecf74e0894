#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

/// Red, green and blue for pixel after pixel, and row after row.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> pixels{};
};

class BadImage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// From the header alone. 0 if that is damaged.
double jpeg_pixels(std::string_view file);

/// Reuses the memory of `image`. Throws BadImage if any pixel is damaged or missing.
void decode_jpeg(std::string_view file, Image& image);
