#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

namespace yoke::detail {

/// What a Decoder throws, with its library's words.
class DamagedData : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// One library's way to unpack one frame after another.
class Decoder {
 public:
  struct Step {
    std::size_t taken_bytes = 0;
    std::size_t made_bytes = 0;
    /// The next step starts another frame.
    bool ends_frame = false;
  };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// `in` may be empty, to get output that did not fit the last `out`.
  virtual Step step(std::string_view in, std::span<char> out) = 0;
};

std::unique_ptr<Decoder> make_gzip_decoder();
std::unique_ptr<Decoder> make_zstd_decoder();
std::unique_ptr<Decoder> make_bzip2_decoder();
std::unique_ptr<Decoder> make_xz_decoder();
std::unique_ptr<Decoder> make_lz4_decoder();

}  // namespace yoke::detail
