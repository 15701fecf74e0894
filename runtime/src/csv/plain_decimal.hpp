#pragma once

// The fast path for numbers: an optional minus, and up to 16 digits or 15 and a decimal mark.
// Eight bytes are converted at once, with no branch that depends on a digit.

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace yoke::detail::csv {

static_assert(std::endian::native == std::endian::little);

struct Digits {
  std::uint64_t value = 0;
  /// How many of the digits follow the decimal mark.
  unsigned decimals = 0;
  bool has_mark = false;
  bool valid = false;
};

/// Of 1 to 8 `bytes`. It loads all eight.
inline Digits read_digits(const char* text, unsigned bytes, char mark) {
  constexpr std::uint64_t each = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  word = (word ^ each * '0') << (64 - 8 * bytes);
  const std::uint64_t others = (((word + each * 0x76) | word) >> 7) & each;
  const std::uint64_t marks = others * static_cast<std::uint8_t>(mark ^ '0');
  const bool valid = ((others & (others - 1)) | ((word & others * 0xff) ^ marks)) == 0;

  // The digits before the mark move up into its place.
  const bool has_mark = others != 0;
  const std::uint64_t before = others - has_mark;
  word ^= marks;
  word = (word & ~before) | (word & before) << 8;

  constexpr std::uint64_t pairs = 0x000000ff000000ff;
  word = word * 10 + (word >> 8);
  word = ((word & pairs) * (100 + (std::uint64_t{1'000'000} << 32)) +
          (word >> 16 & pairs) * (1 + (std::uint64_t{10'000} << 32))) >>
         32;
  const auto decimals = static_cast<unsigned>(others * 0x0706050403020100 >> 56);
  return {word, decimals, has_mark, valid};
}

/// False if `text` needs the general path. It may load 8 bytes past the text.
template <class T>
inline bool read_plain_decimal(const char* text, std::uint32_t bytes, char mark, T& result) {
  const bool negative = *text == '-';
  text += negative;
  bytes -= negative;

  Digits digits;
  if (bytes - 1 < 8) {
    digits = read_digits(text, bytes, mark);
    if (!digits.valid || bytes == digits.has_mark) return false;
  } else if (bytes - 1 < 16) {
    const Digits high = read_digits(text, bytes - 8, mark);
    const Digits low = read_digits(text + bytes - 8, 8, mark);
    digits = {high.value * (low.has_mark ? 10'000'000 : 100'000'000) + low.value,
              high.has_mark ? high.decimals + 8 : low.decimals, high.has_mark || low.has_mark};
    if (!high.valid || !low.valid || (high.has_mark && low.has_mark)) return false;
  } else {
    return false;
  }

  const auto whole = static_cast<std::int64_t>(digits.value);
  if constexpr (std::is_integral_v<T>) {
    const std::int64_t value = negative ? -whole : whole;
    result = static_cast<T>(value);
    return !digits.has_mark && static_cast<std::int64_t>(result) == value &&
           (std::is_signed_v<T> || !negative);
  } else {
    // With a mark there are under 2^53, so both operands are exact and there is one rounding.
    static constexpr double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                        1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const auto bits =
        std::bit_cast<std::uint64_t>(static_cast<double>(whole) / powers[digits.decimals]);
    result = static_cast<T>(std::bit_cast<double>(bits | std::uint64_t{negative} << 63));
    // Rounding again goes wrong only from exactly halfway between two floats.
    return std::is_same_v<T, double> || (bits & 0x1fffffff) != 0x10000000;
  }
}

}  // namespace yoke::detail::csv
