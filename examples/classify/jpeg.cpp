#include "jpeg.hpp"

#include <cstddef>
#include <memory>
#include <new>
#include <string>

#include <turbojpeg.h>

namespace {

/// A few bytes of header must not be able to ask for many gigabytes.
constexpr double most_pixels = 200e6;

class Decoder {
 public:
  explicit Decoder(std::string_view file)
      : data_(reinterpret_cast<const unsigned char*>(file.data())), size_(file.size()) {
    if (!handle_) throw std::bad_alloc();
    if (file.empty()) throw BadImage("the file is empty");
    int subsampling = 0;
    check(tjDecompressHeader3(handle_.get(), data_, size_, &width_, &height_, &subsampling,
                              &colours_));
    if (width_ <= 0 || height_ <= 0) throw BadImage("it has no image");
  }

  double pixels() const { return static_cast<double>(width_) * height_; }

  void decode(Image& image) const {
    if (pixels() > most_pixels) throw BadImage("it has over 200 million pixels");
    const bool has_inks = colours_ == TJCS_CMYK || colours_ == TJCS_YCCK;
    const auto count = static_cast<std::size_t>(pixels());
    std::vector<std::uint8_t>& pixels = image.pixels;
    if (pixels.size() < 4 * count) pixels.resize(4 * count);
    check(tjDecompress2(handle_.get(), data_, size_, pixels.data(), width_, 0, height_,
                        has_inks ? TJPF_CMYK : TJPF_RGB, TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS));
    // A file holds what each ink leaves of white.
    for (std::size_t i = 0; has_inks && i < count; ++i) {
      const int white = pixels[4 * i + 3];
      for (std::size_t ink = 0; ink < 3; ++ink)
        pixels[3 * i + ink] = static_cast<std::uint8_t>((pixels[4 * i + ink] * white + 127) / 255);
    }
    image.width = width_;
    image.height = height_;
  }

 private:
  void check(int status) const {
    if (status != 0) throw BadImage(tjGetErrorStr2(handle_.get()));
  }

  std::unique_ptr<void, int (*)(tjhandle)> handle_{tjInitDecompress(), tjDestroy};
  const unsigned char* data_;
  std::size_t size_;
  int width_ = 0;
  int height_ = 0;
  int colours_ = 0;
};

}  // namespace

double jpeg_pixels(std::string_view file) {
  try {
    return Decoder(file).pixels();
  } catch (const BadImage&) {
    return 0;
  }
}

void decode_jpeg(std::string_view file, Image& image) { Decoder(file).decode(image); }
