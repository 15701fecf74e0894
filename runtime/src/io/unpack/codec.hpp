#pragma once

// Compressed files. Bad data throws an InputError that names `name`.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/encoding.hpp"

namespace yoke::detail {

enum class Codec : std::uint8_t { gzip, zstd, bzip2, xz, lz4 };

/// By a file's first bytes.
std::optional<Codec> codec_of(std::string_view start);
/// By an extension such as ".gz" or ".ZST". Throws unless `start` is compressed, or too short to
/// tell.
std::optional<Codec> codec_by_name(std::string_view name, std::string_view start);

/// A file that unpacks to more is refused, since it would fill the memory or the disk.
constexpr std::uint64_t most_unpacked_bytes(std::uint64_t packed_bytes) {
  return (std::uint64_t{1} << 30) + 2000 * packed_bytes;
}

/// Takes any number of frames, and zeros between them.
void unpack(Codec codec, std::string_view name, const NextPiece& next, const WritePiece& write);

}  // namespace yoke::detail
