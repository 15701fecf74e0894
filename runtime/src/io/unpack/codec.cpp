#include "io/unpack/codec.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "io/local_file.hpp"
#include "io/unpack/decoder.hpp"
#include "io/unpack/file_kinds.hpp"

namespace yoke::detail {
namespace {

using namespace std::string_view_literals;

struct CodecFacts {
  std::string_view name;
  std::string_view extension;
  std::string_view magic;
  std::unique_ptr<Decoder> (*make_decoder)();
};

/// By Codec.
constexpr std::array<CodecFacts, 5> codecs{{
    {"gzip", ".gz", "\x1f\x8b\x08", make_gzip_decoder},
    {"zstd", ".zst", "\x28\xb5\x2f\xfd", make_zstd_decoder},
    {"bzip2", ".bz2", "BZh", make_bzip2_decoder},
    {"xz", ".xz", "\xfd\x37zXZ\0"sv, make_xz_decoder},
    {"lz4", ".lz4", "\x04\x22\x4d\x18", make_lz4_decoder},
}};

/// Text may start with "BZh" too, but not go on with the mark of a block or of the end.
bool has_bzip2_block(std::string_view start) {
  const std::string_view mark = start.substr(std::min<std::size_t>(4, start.size()), 6);
  return mark == "1AY&SY" || mark == "\x17rE8P\x90";
}

/// pzstd starts a file with a frame that decoders pass over.
bool starts_with_skippable_frame(std::string_view start) {
  return start.size() >= 4 && (start[0] & 0xf0) == 0x50 && start.substr(1, 3) == "\x2a\x4d\x18";
}

}  // namespace

std::optional<Codec> codec_of(std::string_view start) {
  if (starts_with_skippable_frame(start)) return Codec::zstd;
  const auto* const found = std::ranges::find_if(
      codecs, [&](const CodecFacts& codec) { return start.starts_with(codec.magic); });
  const auto codec = static_cast<Codec>(found - codecs.begin());
  if (found == codecs.end() || (codec == Codec::bzip2 && !has_bzip2_block(start)))
    return std::nullopt;
  return codec;
}

std::optional<Codec> codec_by_name(std::string_view name, std::string_view start) {
  const auto* const found = std::ranges::find_if(
      codecs, [&](const CodecFacts& codec) { return has_extension(name, codec.extension); });
  if (found == codecs.end()) return std::nullopt;
  if (const std::optional<Codec> shown = codec_of(start)) return shown;
  if (found->magic.starts_with(start.substr(0, found->magic.size())))
    return static_cast<Codec>(found - codecs.begin());
  cannot_read(name,
              fmt::format("it is not {} data; if it is unpacked already, take '{}' off its name",
                          found->name, found->extension));
}

void unpack(Codec codec, std::string_view name, const NextPiece& next, const WritePiece& write) {
  constexpr std::size_t output_bytes = 256 << 10;
  const CodecFacts& facts = codecs[static_cast<std::size_t>(codec)];
  const std::unique_ptr<Decoder> decoder = facts.make_decoder();
  const auto output = std::make_unique_for_overwrite<char[]>(output_bytes);
  bool is_between_frames = false;
  std::uint64_t packed_bytes = 0;
  std::uint64_t unpacked_bytes = 0;
  for (std::string_view piece = next(); !piece.empty(); piece = next()) {
    packed_bytes += piece.size();
    for (bool has_more_output = false; has_more_output || !piece.empty();) {
      if (is_between_frames) {
        piece.remove_prefix(std::min(piece.find_first_not_of('\0'), piece.size()));
        if (piece.empty()) break;
      }
      Decoder::Step step;
      try {
        step = decoder->step(piece, {output.get(), output_bytes});
      } catch (const DamagedData& damage) {
        throw InputError(
            fmt::format("'{}' has damaged {} data: {}", name, facts.name, damage.what()));
      }
      unpacked_bytes += step.made_bytes;
      if (unpacked_bytes > most_unpacked_bytes(packed_bytes)) {
        cannot_read(
            name,
            "it unpacks to over 1 GiB and 2,000 times its size; if that is as it should be, "
            "unpack it first");
      }
      write({output.get(), step.made_bytes});
      piece.remove_prefix(step.taken_bytes);
      is_between_frames = step.ends_frame;
      has_more_output = !step.ends_frame && step.made_bytes == output_bytes;
    }
  }
  if (is_between_frames) return;
  throw InputError(fmt::format("'{}' is truncated: it ends inside its {} data", name, facts.name));
}

}  // namespace yoke::detail
