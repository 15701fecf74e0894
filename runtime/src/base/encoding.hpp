#pragma once

// Text in other encodings than UTF-8. Bad data throws an InputError that names `name`.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace yoke::detail {

/// The next piece of a stream, valid until the next call; empty at the end.
using NextPiece = std::function<std::string_view()>;
using WritePiece = std::function<void(std::string_view)>;

inline constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

/// `utf8` stands for all text that is left as it is.
enum class Encoding : std::uint8_t { utf8, utf16le, utf16be, utf32le, utf32be };

/// How much of a text's start encoding_of() looks at.
inline constexpr std::size_t telling_bytes = 4096;

Encoding encoding_of(std::string_view start);

/// As iconv calls it.
std::string name_of(Encoding encoding);

/// Turns text into UTF-8, a piece at a time. A byte-order mark becomes `utf8_mark`.
class Utf8Converter {
 public:
  /// `encoding` is any name that iconv knows.
  Utf8Converter(std::string_view name, std::string encoding);

  /// Valid until the next call.
  std::string_view convert(std::string_view piece);
  /// Throws if the text has ended inside a character.
  void finish() const;

 private:
  std::string name_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(void*)> iconv_;
  std::string input_;
  std::string output_;
  std::uint64_t converted_bytes_ = 0;
};

}  // namespace yoke::detail
