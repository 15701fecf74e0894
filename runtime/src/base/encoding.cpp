#include "base/encoding.hpp"

#include <array>
#include <cerrno>
#include <memory>
#include <string>
#include <utility>

#include <fmt/core.h>
#include <iconv.h>

#include <yoke/api/error.hpp>

namespace yoke::detail {
namespace {

using namespace std::string_view_literals;

/// By Encoding.
constexpr std::array<const char*, 5> iconv_names{"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE",
                                                 "UTF-32BE"};

/// In the alphabets from Latin to Arabic, the high byte of a character is below a tab, where text
/// of single bytes has none. Binary numbers give themselves away as control characters.
bool is_plainly_utf16(std::string_view start, std::size_t high_byte) {
  if (start.size() < 4 || start.size() % 2 != 0) return false;
  std::size_t alphabetic = 0;
  bool has_latin = false;
  for (std::size_t at = 0; at < start.size(); at += 2) {
    const auto high = static_cast<unsigned char>(start[at + high_byte]);
    const auto low = static_cast<unsigned char>(start[at + 1 - high_byte]);
    if (high == 0 && low < ' ' && (low < '\t' || low > '\r')) return false;
    if (high < '\t') ++alphabetic;
    has_latin = has_latin || high == 0;
  }
  return has_latin && 3 * alphabetic > 2 * (start.size() / 2);
}

}  // namespace

Encoding encoding_of(std::string_view start) {
  start = start.substr(0, telling_bytes);
  if (start.starts_with("\xff\xfe\0\0"sv)) return Encoding::utf32le;
  if (start.starts_with("\0\0\xfe\xff"sv)) return Encoding::utf32be;
  if (start.starts_with("\xff\xfe")) return Encoding::utf16le;
  if (start.starts_with("\xfe\xff")) return Encoding::utf16be;
  if (start.starts_with(utf8_mark) || start.find('\0') == std::string_view::npos) {
    return Encoding::utf8;
  }
  if (is_plainly_utf16(start, 1)) return Encoding::utf16le;
  return is_plainly_utf16(start, 0) ? Encoding::utf16be : Encoding::utf8;
}

std::string name_of(Encoding encoding) { return iconv_names[static_cast<std::size_t>(encoding)]; }

Utf8Converter::Utf8Converter(std::string_view name, std::string encoding)
    : name_(name), encoding_(std::move(encoding)), iconv_(nullptr, ::iconv_close) {
  iconv_t opened = ::iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw InputError(
        fmt::format("cannot read '{}' as {}: this host has no such encoding; `iconv -l` lists "
                    "those that it has",
                    name_, encoding_));
  }
  iconv_.reset(opened);
}

std::string_view Utf8Converter::convert(std::string_view piece) {
  constexpr std::size_t most_growth = 4;
  input_ += piece;
  output_.resize(most_growth * input_.size());
  char* in = input_.data();
  char* out = output_.data();
  std::size_t in_left = input_.size();
  std::size_t out_left = output_.size();
  const bool stopped =
      ::iconv(iconv_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
  converted_bytes_ += input_.size() - in_left;
  if (stopped && errno != EINVAL) {
    throw InputError(fmt::format("'{}' is read as {}, but has no such character at byte {}", name_,
                                 encoding_, converted_bytes_));
  }
  input_.erase(0, input_.size() - in_left);
  return {output_.data(), output_.size() - out_left};
}

void Utf8Converter::finish() const {
  if (input_.empty()) return;
  throw InputError(
      fmt::format("'{}' is truncated: it ends inside a {} character", name_, encoding_));
}

}  // namespace yoke::detail
