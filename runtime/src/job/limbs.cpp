#include <algorithm>
#include <bit>

#include <yoke/detail/job/limbs.hpp>

namespace yoke::detail {
namespace {

__extension__ using Wide = unsigned __int128;

/// The bits of the nearest `T` to a sum that has carried and is not negative.
template <Real T>
std::uint64_t round_magnitude(const Limbs<T>& sum) {
  using Format = RealFormat<T>;
  int highest = Limbs<T>::top;
  while (highest > 0 && sum.of[highest] == 0) --highest;
  const int length_bits =
      highest * digit_bits + 64 - std::countl_zero(static_cast<std::uint64_t>(sum.of[highest]));
  const int dropped_bits = std::max(0, length_bits - Format::fraction_bits - 1);

  // Three limbs hold the mantissa and the bit after it.
  const int lowest = std::max(0, highest - 2);
  Wide window = 0;
  for (int i = highest; i >= lowest; --i)
    window = window << digit_bits | static_cast<Wide>(sum.of[i]);
  const bool has_more =
      std::any_of(sum.of, sum.of + lowest, [](std::int64_t limb) { return limb != 0; });

  const Wide unit = Wide{1} << (dropped_bits - lowest * digit_bits);
  auto mantissa = static_cast<std::uint64_t>(window / unit);
  const Wide twice_rest = 2 * (window % unit);
  if (twice_rest > unit || (twice_rest == unit && (has_more || mantissa % 2 != 0))) ++mantissa;

  // The mantissa's leading one, or a carry out of it, lands in the exponent.
  return std::min((static_cast<std::uint64_t>(dropped_bits) << Format::fraction_bits) + mantissa,
                  std::uint64_t{Format::special_exponent} << Format::fraction_bits);
}

template <Real T>
T round_limbs(Limbs<T> sum) {
  using Limits = std::numeric_limits<T>;
  using Format = RealFormat<T>;
  const bool rises = sum.of[Limbs<T>::plus_infinities] != 0;
  const bool falls = sum.of[Limbs<T>::minus_infinities] != 0;
  if (rises && falls) return Limits::quiet_NaN();
  if (rises || falls) return rises ? Limits::infinity() : -Limits::infinity();

  sum.carry();
  const bool negative = sum.of[Limbs<T>::top] < 0;
  if (negative) {
    for (std::int64_t& limb : sum.of) limb = -limb;
    sum.carry();
  }
  const std::uint64_t sign = std::uint64_t{negative ? 1U : 0U} << Format::sign_bit;
  return std::bit_cast<T>(static_cast<typename Format::Bits>(sign | round_magnitude(sum)));
}

}  // namespace

float round_once(const Limbs<float>& sum) { return round_limbs(sum); }
double round_once(const Limbs<double>& sum) { return round_limbs(sum); }

}  // namespace yoke::detail
