// Through libjpeg-turbo's libjpeg interface: its TurboJPEG one refuses rare kinds of subsampling.

#include "jpeg.hpp"

#include <array>
#include <cstddef>
#include <cstdio>
#include <memory>

#include <jerror.h>
#include <jpeglib.h>

namespace {

// A small file must not be able to ask for many gigabytes, or for minutes.
constexpr double most_pixels = 200e6;
constexpr int most_scans = 500;

[[noreturn]] void throw_message(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  state->err->format_message(state, message.data());
  throw BadImage(message.data());
}

/// The library would go on after a warning, and make up what is missing.
void on_message(j_common_ptr state, int level) {
  const int code = state->err->msg_code;
  const bool is_harmless = code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                           // Stray bytes after a scan mean that it was misread.
                           (code == JWRN_EXTRANEOUS_DATA &&
                            reinterpret_cast<j_decompress_ptr>(state)->input_scan_number == 0);
  if (level < 0 && !is_harmless) throw_message(state);
}

void on_progress(j_common_ptr state) {
  if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > most_scans)
    throw BadImage("it has over 500 scans");
}

class Decoder {
 public:
  explicit Decoder(std::string_view file) {
    state_.err = jpeg_std_error(&errors_);
    errors_.error_exit = throw_message;
    errors_.emit_message = on_message;
    jpeg_create_decompress(&state_);
    progress_.progress_monitor = on_progress;
    state_.progress = &progress_;
    jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&state_, TRUE);
  }

  double pixels() const { return static_cast<double>(state_.image_width) * state_.image_height; }

  void decode(Image& image) {
    if (pixels() > most_pixels) throw BadImage("it has over 200 million pixels");
    const bool has_inks = state_.out_color_space == JCS_CMYK;
    if (!has_inks) state_.out_color_space = JCS_RGB;
    const auto count = static_cast<std::size_t>(pixels());
    const std::size_t pixel_bytes = has_inks ? 4 : 3;
    std::vector<std::uint8_t>& pixels = image.pixels;
    if (pixels.size() < pixel_bytes * count) pixels.resize(pixel_bytes * count);
    jpeg_start_decompress(&state_);
    while (state_.output_scanline < state_.output_height) {
      JSAMPROW row = &pixels[pixel_bytes * state_.output_width * state_.output_scanline];
      jpeg_read_scanlines(&state_, &row, 1);
    }
    jpeg_finish_decompress(&state_);
    // A file holds what each ink leaves of white.
    for (std::size_t i = 0; has_inks && i < count; ++i) {
      const int white = pixels[4 * i + 3];
      for (std::size_t ink = 0; ink < 3; ++ink)
        pixels[3 * i + ink] = static_cast<std::uint8_t>((pixels[4 * i + ink] * white + 127) / 255);
    }
    image.width = static_cast<int>(state_.output_width);
    image.height = static_cast<int>(state_.output_height);
  }

 private:
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  jpeg_decompress_struct state_{};
  std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner_{
      &state_, jpeg_destroy_decompress};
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
