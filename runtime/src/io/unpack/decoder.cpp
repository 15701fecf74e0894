// Each format's own library, which checks every checksum and tells where a frame ends. That is how
// a file that is cut short or damaged is told from a whole one.

#include <cstdint>
#include <new>

#define ZLIB_CONST
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "io/unpack/decoder.hpp"

namespace yoke::detail {
namespace {

/// `zstd --long=31` and `xz --lzma2=dict=1536MiB` are the most that those tools write.
constexpr int most_window_bits = 31;

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() {
    constexpr int gzip_only = 16;
    if (::inflateInit2(&stream_, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecoder() override { ::inflateEnd(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = ::inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw DamagedData(stream_.msg != nullptr ? stream_.msg : "unknown format");
    if (status == Z_STREAM_END) ::inflateReset(&stream_);
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == Z_STREAM_END};
  }

 private:
  z_stream stream_{};
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    if (!context_) throw std::bad_alloc();
    ::ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, most_window_bits);
  }

  Step step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ::ZSTD_decompressStream(context_.get(), &to, &from);
    if (::ZSTD_isError(status) != 0) throw DamagedData(::ZSTD_getErrorName(status));
    return {from.pos, to.pos, status == 0};
  }

 private:
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{::ZSTD_createDCtx(),
                                                                   ::ZSTD_freeDCtx};
};

class Bzip2Decoder final : public Decoder {
 public:
  Bzip2Decoder() { begin_frame(); }
  ~Bzip2Decoder() override { ::BZ2_bzDecompressEnd(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    stream_.next_in = const_cast<char*>(in.data());  // only read
    stream_.avail_in = static_cast<unsigned>(in.size());
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<unsigned>(out.size());
    const int status = ::BZ2_bzDecompress(&stream_);
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    if (status != BZ_OK && status != BZ_STREAM_END)
      throw DamagedData(status == BZ_DATA_ERROR_MAGIC ? "unknown format" : "a check failed");
    const Step done{in.size() - stream_.avail_in, out.size() - stream_.avail_out,
                    status == BZ_STREAM_END};
    if (done.ends_frame) {
      ::BZ2_bzDecompressEnd(&stream_);
      begin_frame();
    }
    return done;
  }

 private:
  void begin_frame() {
    if (::BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  bz_stream stream_{};
};

class XzDecoder final : public Decoder {
 public:
  XzDecoder() { begin_frame(); }
  ~XzDecoder() override { ::lzma_end(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    stream_.avail_out = out.size();
    const lzma_ret status = ::lzma_code(&stream_, LZMA_RUN);
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (status == LZMA_MEMLIMIT_ERROR) throw DamagedData("its dictionary has over 2 GiB");
    if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR)
      throw DamagedData(status == LZMA_FORMAT_ERROR ? "unknown format" : "a check failed");
    const Step done{in.size() - stream_.avail_in, out.size() - stream_.avail_out,
                    status == LZMA_STREAM_END};
    if (done.ends_frame) begin_frame();
    return done;
  }

 private:
  void begin_frame() {
    if (::lzma_stream_decoder(&stream_, std::uint64_t{1} << most_window_bits, 0) != LZMA_OK)
      throw std::bad_alloc();
  }

  lzma_stream stream_{};
};

class Lz4Decoder final : public Decoder {
 public:
  Lz4Decoder() {
    if (::LZ4F_isError(::LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)) != 0)
      throw std::bad_alloc();
  }
  ~Lz4Decoder() override { ::LZ4F_freeDecompressionContext(context_); }

  Step step(std::string_view in, std::span<char> out) override {
    Step done{in.size(), out.size()};
    const std::size_t status = ::LZ4F_decompress(context_, out.data(), &done.made_bytes, in.data(),
                                                 &done.taken_bytes, nullptr);
    if (::LZ4F_isError(status) != 0) throw DamagedData(::LZ4F_getErrorName(status));
    done.ends_frame = status == 0;
    return done;
  }

 private:
  LZ4F_dctx* context_ = nullptr;
};

}  // namespace

std::unique_ptr<Decoder> make_gzip_decoder() { return std::make_unique<GzipDecoder>(); }
std::unique_ptr<Decoder> make_zstd_decoder() { return std::make_unique<ZstdDecoder>(); }
std::unique_ptr<Decoder> make_bzip2_decoder() { return std::make_unique<Bzip2Decoder>(); }
std::unique_ptr<Decoder> make_xz_decoder() { return std::make_unique<XzDecoder>(); }
std::unique_ptr<Decoder> make_lz4_decoder() { return std::make_unique<Lz4Decoder>(); }

}  // namespace yoke::detail
