#include "steps/print_number.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace yoke::detail {
namespace {

template <class Float>
char* print_float(char* to, Float value) {
  const Float size = std::abs(value);
  if (size >= 1 && size < std::ldexp(Float{1}, std::numeric_limits<Float>::digits)) {
    const auto whole = static_cast<std::int64_t>(value);
    if (static_cast<Float>(whole) == value)
      return std::to_chars(to, to + most_number_chars, whole).ptr;
  }
  if (std::isnan(value)) return std::copy_n("nan", 3, to);
  if (size >= Float{1e-4F} && size < Float{1e16F}) {
    return std::to_chars(to, to + most_number_chars, value, std::chars_format::fixed).ptr;
  }
  return std::to_chars(to, to + most_number_chars, value).ptr;
}

}  // namespace

char* print_number(char* to, const std::byte* from, ElementKind kind, std::size_t bytes) {
  if (kind == ElementKind::floating) {
    return bytes == sizeof(float) ? print_float(to, load_bytes<float>(from))
                                  : print_float(to, load_bytes<double>(from));
  }
  // The slack behind every column allows the wide load.
  const auto unused_bits = static_cast<int>(64 - 8 * bytes);
  const std::uint64_t high = load_bytes<std::uint64_t>(from) << unused_bits;
  if (kind == ElementKind::signed_integer) {
    return std::to_chars(to, to + most_number_chars, static_cast<std::int64_t>(high) >> unused_bits)
        .ptr;
  }
  return std::to_chars(to, to + most_number_chars, high >> unused_bits).ptr;
}

}  // namespace yoke::detail
