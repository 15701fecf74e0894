#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/file_sources.hpp>

namespace yoke::detail {

/// Calls `visit` with a zero of the C++ type that `type` names, if there is one.
template <class Visit>
void with_number_type(NumberType type, Visit visit) {
  [&]<class... Ts>(Ts...) {
    static_cast<void>(((type == number_type<Ts>() && (visit(Ts{}), true)) || ...));
  }(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{}, std::uint16_t{},
    std::uint32_t{}, std::uint64_t{}, float{}, double{});
}

/// An integer holds only the very value, and a float any that it can round without overflowing.
template <class To, class From>
bool can_hold(From value) {
  if constexpr (std::is_floating_point_v<To>) {
    if constexpr (std::is_same_v<To, float> && std::is_same_v<From, double>)
      return !std::isinf(static_cast<float>(value)) || std::isinf(value);
    return true;
  } else if constexpr (std::is_integral_v<From>) {
    return std::in_range<To>(value);
  } else {
    const From past_highest = std::ldexp(From{1}, std::numeric_limits<To>::digits);
    return value == std::trunc(value) && value < past_highest &&
           value >= static_cast<From>(std::numeric_limits<To>::min());
  }
}

/// What can_hold() admits, for a message.
template <class T>
std::string describe_range() {
  if (std::is_same_v<T, float>) return "a number that a float can hold";
  if (std::is_floating_point_v<T>) return "a number";
  return fmt::format("a whole number from {} to {}", +std::numeric_limits<T>::lowest(),
                     +std::numeric_limits<T>::max());
}

/// With zeros for its padding, so that equal rows have equal bytes.
template <class T>
void store_maybe(std::byte* to, T value, bool is_present) {
  static_assert(sizeof(Maybe<T>) == 2 * sizeof(T) && std::endian::native == std::endian::little);
  const std::uint64_t present_and_padding = is_present ? 1 : 0;
  std::memcpy(to, &value, sizeof value);
  std::memcpy(to + sizeof value, &present_and_padding, sizeof value);
}

}  // namespace yoke::detail
