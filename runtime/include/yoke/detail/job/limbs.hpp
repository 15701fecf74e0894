#pragma once

// A sum of floats as one very long integer, in units of the least subnormal.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include <yoke/api/annotations.hpp>

namespace yoke::detail {

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <Real T>
struct RealFormat {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int sign_bit = 8 * sizeof(T) - 1;
  /// The exponent field of infinities and NaN.
  static constexpr int special_exponent = 2 * std::numeric_limits<T>::max_exponent - 1;
  /// The least subnormal is 2 to this power.
  static constexpr int least_power = std::numeric_limits<T>::min_exponent - 1 - fraction_bits;
};

inline constexpr int digit_bits = 32;
inline constexpr std::int64_t digit_mask = (std::int64_t{1} << digit_bits) - 1;

/// Nonzero for a limb that is due to carry. What is left below 2^63 is room for all of a GPU's
/// threads to add before one of them carries, and for NCCL, which never does.
YOKE_HD constexpr std::uint64_t excess_of(std::int64_t limb) {
  constexpr int most_bits = 40;
  return (static_cast<std::uint64_t>(limb) + (std::uint64_t{1} << most_bits)) >> (most_bits + 1);
}

/// What one term adds to three limbs in a row.
struct Digits {
  static constexpr int count = 3;

  int first_limb;
  std::int64_t of[count];
};

/// Limb `i` counts 2^(32 i), and may hold more than a digit. So two sums add limb by limb, in any
/// order. All zeros is the empty sum.
template <Real T>
struct Limbs {
  using Term = T;

  /// The last limb of the number, which is long enough for 2^64 terms.
  static constexpr int top =
      (std::numeric_limits<T>::max_exponent - RealFormat<T>::least_power + 64) / digit_bits + 1;
  /// These count infinite terms. A NaN counts as one of each.
  static constexpr int plus_infinities = top + 1;
  static constexpr int minus_infinities = top + 2;
  static constexpr int count = top + 3;

  std::int64_t of[count];

  /// A double may stand for a sum of floats. Only the bits of `term` are read, so neither compiler
  /// flags nor the processor's modes bear on the result.
  template <Real From>
  YOKE_HD static Digits digits_of(From term) {
    using Format = RealFormat<From>;
    typename Format::Bits bits;
    std::memcpy(&bits, &term, sizeof bits);
    const bool negative = bits >> Format::sign_bit != 0;
    const int exponent = static_cast<int>(bits >> Format::fraction_bits) & Format::special_exponent;
    constexpr std::uint64_t leading_one = std::uint64_t{1} << Format::fraction_bits;
    std::uint64_t mantissa = bits & (leading_one - 1);
    if (exponent == Format::special_exponent) {
      return {top, {0, mantissa != 0 || !negative ? 1 : 0, mantissa != 0 || negative ? 1 : 0}};
    }
    if (exponent > 0) mantissa |= leading_one;
    int place =
        (exponent > 0 ? exponent - 1 : 0) + Format::least_power - RealFormat<T>::least_power;
    if (sizeof(From) > sizeof(T) && place < 0) {
      mantissa = place > -64 ? mantissa >> -place : 0;
      place = 0;
    }
    const int shift = place % digit_bits;
    const std::uint64_t low = mantissa << shift;
    const std::int64_t sign = negative ? -1 : 1;
    return {place / digit_bits,
            {sign * (static_cast<std::int64_t>(low) & digit_mask),
             sign * static_cast<std::int64_t>(low >> digit_bits),
             sign * static_cast<std::int64_t>(mantissa >> 1 >> (63 - shift))}};
  }

  template <Real From>
  YOKE_HD void add(From term) {
    const Digits digits = digits_of(term);
    std::uint64_t excess = 0;
    for (int i = 0; i < Digits::count; ++i)
      excess |= excess_of(of[digits.first_limb + i] += digits.of[i]);
    if (excess != 0) carry();
  }

  YOKE_HD void merge(const Limbs& from) {
    std::uint64_t excess = 0;
    for (int i = 0; i < count; ++i) excess |= excess_of(of[i] += from.of[i]);
    if (excess != 0) carry();
  }

  /// Leaves one digit in each limb below the top, and the sign in that.
  YOKE_HD void carry() {
    for (int i = 0; i < top; ++i) {
      of[i + 1] += of[i] >> digit_bits;
      of[i] &= digit_mask;
    }
  }
};

template <class T>
inline constexpr bool is_limbs = false;
template <class T>
inline constexpr bool is_limbs<Limbs<T>> = true;

/// To the nearest, and on a tie to the even.
float round_once(const Limbs<float>& sum);
double round_once(const Limbs<double>& sum);

}  // namespace yoke::detail
