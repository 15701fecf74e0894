#include "io/unpack/file_kinds.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <strings.h>

#include "io/local_file.hpp"
#include "io/unpack/codec.hpp"

namespace yoke::detail {
namespace {

using namespace std::string_view_literals;

/// Each magic has a byte that text has not.
struct KnownKind {
  std::size_t offset;
  std::string_view magic;
  std::string_view what;
};

constexpr std::string_view tar = "a tar archive; unpack it, and name the folder";
constexpr std::string_view zip =
    "a zip archive or an Excel workbook; unpack an archive, or save a workbook as CSV";
constexpr std::array<KnownKind, 16> known_kinds{{
    {0, "PK\x03\x04", zip},
    {0, "PK\x05\x06", zip},
    {257, "ustar\0"sv, tar},
    {257, "ustar  \0"sv, tar},
    {0, "7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it, and name the folder"},
    {0, "Rar!\x1a\x07", "a rar archive; unpack it, and name the folder"},
    {0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
     "an Excel workbook or another Office file; save it as CSV"},
    {0, "ARROW1\0\0"sv, "an Arrow or Feather file; save it as Parquet"},
    {0, "Obj\x01", "an Avro file; save it as Parquet"},
    {0, "SQLite format 3\0"sv, "an SQLite database; export the table as CSV or Parquet"},
    {0, "\x89HDF\r\n\x1a\n", "an HDF5 file; save the table as CSV or Parquet"},
    {0, "\x93NUMPY", "a .npy array; read it with yoke::npy"},
    {0, "\x1f\x9d", "made by compress; unpack it"},
    {0, "\x02\x21\x4c\x18", "in the legacy lz4 format; unpack it"},
    {0, "\x89LZO\0"sv, "made by lzop; unpack it"},
    {0, "\xff\x06\0\0sNaPpY"sv, "made by Snappy; unpack it"},
}};

/// These formats have no magic, or one that text may start with.
constexpr std::array known_extensions{".br"sv, ".deflate"sv, ".lzma"sv, ".orc"sv, ".snappy"sv};

/// Text in a script that needs no zero byte still has no other control characters than these.
bool looks_binary(std::string_view start) {
  return std::ranges::any_of(start, [](char byte) {
    return static_cast<unsigned char>(byte) < ' ' && (byte < '\t' || byte > '\r');
  });
}

}  // namespace

bool has_extension(std::string_view name, std::string_view extension) {
  return name.size() >= extension.size() &&
         ::strncasecmp(name.data() + name.size() - extension.size(),
                       extension.data(),  // NOLINT(bugprone-suspicious-stringview-data-usage)
                       extension.size()) == 0;
}

bool starts_like_parquet(std::string_view start) {
  return start.starts_with("PAR1") && looks_binary(start);
}

void refuse_unless_text(std::string_view name, std::string_view start) {
  for (const KnownKind& kind : known_kinds) {
    if (start.size() >= kind.offset && start.substr(kind.offset).starts_with(kind.magic))
      cannot_read(name, fmt::format("it is no text, but {}", kind.what));
  }
  if (starts_like_parquet(start))
    cannot_read(name, "it is no text, but a Parquet file; read it with yoke::parquet");
  if (codec_of(start)) cannot_read(name, "it is compressed twice over; unpack it once");
  for (const std::string_view extension : known_extensions) {
    if (has_extension(name, extension) && looks_binary(start))
      cannot_read(name, fmt::format("yoke cannot unpack {} files; unpack it first", extension));
  }
}

}  // namespace yoke::detail
