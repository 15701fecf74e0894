#include "io/unpack/unpacking.hpp"

#include "io/unpack/file_kinds.hpp"

namespace yoke::detail {
namespace {

/// What text that begins with `start` must be converted from, if anything.
std::optional<std::string> encoding_to_convert(std::string_view name, std::string_view start,
                                               const std::string& given) {
  refuse_unless_text(name, start);
  if (const Encoding shown = encoding_of(start); shown != Encoding::utf8) return name_of(shown);
  if (given.empty() || start.starts_with(utf8_mark)) return std::nullopt;
  return given;
}

/// Holds the start of the text back until there is enough of it to tell its encoding.
class TextConverter {
 public:
  TextConverter(std::string_view name, const std::string& encoding, const WritePiece& write)
      : name_(name), encoding_(encoding), write_(write) {}

  void add(std::string_view piece) {
    if (has_begun_) return pass_on(piece);
    start_ += piece;
    if (start_.size() >= telling_bytes) begin();
  }
  void finish() {
    if (!has_begun_) begin();
    if (converter_) converter_->finish();
  }

 private:
  void begin() {
    has_begun_ = true;
    if (auto from = encoding_to_convert(name_, start_.substr(0, telling_bytes), encoding_))
      converter_.emplace(name_, std::move(*from));
    pass_on(start_);
  }
  void pass_on(std::string_view piece) { write_(converter_ ? converter_->convert(piece) : piece); }

  std::string_view name_;
  const std::string& encoding_;
  const WritePiece& write_;
  std::string start_;
  bool has_begun_ = false;
  std::optional<Utf8Converter> converter_;
};

void pass_bytes(std::optional<Codec> codec, std::string_view name, const NextPiece& next,
                const WritePiece& write) {
  if (codec) return unpack(*codec, name, next, write);
  for (std::string_view piece = next(); !piece.empty(); piece = next()) write(piece);
}

}  // namespace

bool Unpacking::changes(std::string_view name, std::string_view start) const {
  return codec || (is_text && encoding_to_convert(name, start, encoding));
}

void Unpacking::run(std::string_view name, const NextPiece& next, const WritePiece& write) const {
  if (!is_text) return pass_bytes(codec, name, next, write);
  TextConverter text(name, encoding, write);
  pass_bytes(codec, name, next, [&](std::string_view piece) { text.add(piece); });
  text.finish();
}

}  // namespace yoke::detail
