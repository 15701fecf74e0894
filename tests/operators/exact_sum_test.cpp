#include <bit>
#include <cfenv>
#include <cmath>
#include <random>

#include <boost/multiprecision/cpp_int.hpp>
#include <gtest/gtest.h>

#include <yoke/api/exact_sum.hpp>
#include <yoke/detail/cpu/exact_bins.hpp>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace yoke::test {
namespace {

using detail::ExactBins;
using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int::backend_type,
                                              boost::multiprecision::et_off>;

template <class T>
auto bits_of(T value) {
  return std::bit_cast<typename detail::RealFormat<T>::Bits>(value);
}

/// `value` times 2^1200, which is whole. An infinity stands for the first power of two past `T`.
template <class T>
Integer scaled(T value) {
  int power = std::numeric_limits<T>::max_exponent + 1;
  const double fraction = std::isinf(value) ? 0.5 : std::frexp(std::abs(double{value}), &power);
  const Integer size = Integer(static_cast<std::uint64_t>(std::ldexp(fraction, 53)))
                       << (power + 1200 - 53);
  return value < 0 ? -size : size;
}

/// By the definition: no neighbour is nearer to the true sum, and a tie goes to the even one.
template <class T>
bool is_rounded_sum(T found, const std::vector<T>& terms) {
  Integer sum = 0;
  for (const T term : terms) sum += scaled(term);
  constexpr T infinity = std::numeric_limits<T>::infinity();
  const Integer distance = abs(scaled(found) - sum);
  for (const T neighbour : {std::nextafter(found, -infinity), std::nextafter(found, infinity)}) {
    const Integer other = abs(scaled(neighbour) - sum);
    if (other < distance || (other == distance && bits_of(found) % 2 != 0)) return false;
  }
  return true;
}

/// Through three states that are then merged.
template <class T>
T sum_by_limbs(const std::vector<T>& terms) {
  std::array<ExactSum::State<T>, 3> states{};
  for (std::size_t i = 0; i < terms.size(); ++i) ExactSum::add(states[i % 5 % 3], terms[i]);
  ExactSum::merge(states[1], states[2]);
  ExactSum::merge(states[0], states[1]);
  return ExactSum::finish(states[0]);
}

template <class T>
T sum_by_bins(const std::vector<T>& terms, std::size_t width) {
  ExactSum::State<T> state{};
  ExactBins bins(&state, 1, sizeof(T));
  bins.check_arithmetic();
  for (std::size_t at = 0; at < terms.size(); at += width) {
    bins.add(0, Span<T>(&terms[at], std::min(width, terms.size() - at)));
  }
  bins.empty_all();
  return ExactSum::finish(state);
}

/// Of sizes within a random band, at either end of the range in half of all cases. Many cancel
/// wholly or but for their last bit, and short mantissas make ties.
template <class T>
std::vector<T> any_terms(std::mt19937_64& random) {
  using Limits = std::numeric_limits<T>;
  const auto below = [&](int end) {
    return static_cast<int>(random() % static_cast<unsigned>(end));
  };
  constexpr int least_power = Limits::min_exponent - Limits::digits;
  constexpr int powers = Limits::max_exponent - least_power;
  const int band = 1 + below(std::array{3, 2 * Limits::digits, powers}[random() % 3]);
  const int first_power = least_power + std::array{0, powers - band, below(powers - band + 1),
                                                   below(powers - band + 1)}[random() % 4];
  const int mantissa_bits = random() % 2 == 0 ? 1 : Limits::digits;
  const bool has_one_sign = random() % 4 == 0;

  std::vector<T> terms;
  for (int left = below(random() % 8 == 0 ? 2000 : 12); left > 0; --left) {
    const auto mantissa =
        static_cast<T>((random() | std::uint64_t{1} << 63) >> (64 - mantissa_bits));
    const T size = std::ldexp(mantissa, first_power + below(band) + 1 - mantissa_bits);
    const T term = terms.emplace_back(has_one_sign || random() % 2 == 0 ? -size : size);
    if (has_one_sign || random() % 4 == 0) continue;
    terms.push_back(random() % 4 == 0 ? std::nextafter(-term, T{0}) : -term);
  }
  std::ranges::shuffle(terms, random);
  return terms;
}

template <class T>
class ExactSums : public testing::Test {
 protected:
  static void expect_sum(const std::vector<T>& terms, T expected) {
    EXPECT_EQ(bits_of(sum_by_limbs(terms)), bits_of(expected)) << testing::PrintToString(terms);
    EXPECT_EQ(bits_of(sum_by_bins(terms, 1)), bits_of(expected)) << testing::PrintToString(terms);
  }
};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(ExactSums, Reals);

TYPED_TEST(ExactSums, EqualTheCorrectlyRoundedSumUnderHeavyCancellation) {
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    std::mt19937_64 random(seed);
    const auto terms = any_terms<TypeParam>(random);
    const TypeParam sum = sum_by_limbs(terms);
    ASSERT_TRUE(is_rounded_sum(sum, terms)) << "seed " << seed;
    ASSERT_EQ(bits_of(sum_by_bins(terms, 1 + random() % 20)), bits_of(sum)) << "seed " << seed;
  }
}

TYPED_TEST(ExactSums, ATieGoesToTheEvenUnlessTheLeastBitBreaksIt) {
  using Limits = std::numeric_limits<TypeParam>;
  constexpr TypeParam step = Limits::epsilon();
  this->expect_sum({1, step / 2}, 1);
  this->expect_sum({1, step / 2, Limits::denorm_min()}, 1 + step);
  this->expect_sum({1 + step, step / 2}, 1 + 2 * step);
  this->expect_sum({-1 - step, -step / 2, Limits::denorm_min()}, -1 - step);
}

TYPED_TEST(ExactSums, OverflowOnlyAtTheEndAndKeepInfinitiesAndNan) {
  using Limits = std::numeric_limits<TypeParam>;
  constexpr TypeParam most = Limits::max();
  constexpr TypeParam infinity = Limits::infinity();
  this->expect_sum({most, most, most, -most, -most}, most);
  this->expect_sum({-most, -most}, -infinity);
  this->expect_sum({1, infinity, -most, infinity}, infinity);
  this->expect_sum({infinity, 1, -infinity}, Limits::quiet_NaN());
  this->expect_sum({1, -Limits::quiet_NaN()}, Limits::quiet_NaN());
  this->expect_sum({}, 0);
  this->expect_sum({-TypeParam{0}}, 0);
}

TYPED_TEST(ExactSums, HaveRoomForTwoToThe63Terms) {
  constexpr TypeParam most = std::numeric_limits<TypeParam>::max();
  ExactSum::State<TypeParam> rising{};
  ExactSum::State<TypeParam> falling{};
  ExactSum::add(rising, most);
  ExactSum::add(rising, TypeParam{3});
  ExactSum::add(falling, -most);
  for (int doubling = 0; doubling < 62; ++doubling) {
    ExactSum::merge(rising, ExactSum::State<TypeParam>(rising));
    ExactSum::merge(falling, ExactSum::State<TypeParam>(falling));
  }
  ExactSum::merge(rising, falling);
  EXPECT_EQ(ExactSum::finish(rising), std::ldexp(TypeParam{3}, 62));
}

TYPED_TEST(ExactSums, HoldInAThreadThatRoundsUpOrFlushesSubnormals) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    const auto terms = any_terms<TypeParam>(random);
    std::fenv_t usual;
    std::fegetenv(&usual);
    if (seed % 2 == 0) std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    constexpr unsigned flushing = 0x8040;  // as a library built with -ffast-math leaves it
    if (seed % 2 != 0) _mm_setcsr(_mm_getcsr() | flushing);
#endif
    const TypeParam sum = sum_by_bins(terms, 9);
    std::fesetenv(&usual);
    ASSERT_TRUE(is_rounded_sum(sum, terms)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace yoke::test
